// Next.js traces itself as soon as any SDK exists, with URLs and error text that the app never asked to export.
import type { Exception, SpanStatus, TimeInput } from '@opentelemetry/api';
import type { ReadableSpan, Span, SpanProcessor } from '@opentelemetry/sdk-trace';
import { releaseErrorMessage, releaseUrl } from '../capture/content.ts';
import { describeFailure } from '../core/failure.ts';
import { host } from '../core/host.ts';
import { exceptionAttributes } from '../semconv/attributes.ts';
import { SPAN_EVENT } from '../semconv/names.ts';
import { replaceMethod, type Method } from '../support/methods.ts';

const TRACER = 'next.js';
const NEXT_FRAME = /[\\/]next[\\/]dist[\\/]/;
/** Only Next.js records on this span, and partly from code that it bundles with the app's. */
const ROOT_SPAN_TYPE = 'BaseServer.handleRequest';
const TARGET_IN_NAME = / ((?:\/|https?:).*)$/;

export function nextJsScrubber(): SpanProcessor {
  let isWatchingErrors = false;
  return {
    onStart(span) {
      if (isWatchingErrors || span.instrumentationScope.name !== TRACER) return;
      isWatchingErrors = true;
      scrubErrorsFromNext(Object.getPrototypeOf(span));
    },
    onEnd: (span) => span.instrumentationScope.name === TRACER && scrubUrls(span),
    forceFlush: async () => {},
    shutdown: async () => {},
  };
}

export function isNextRequest({ attributes }: ReadableSpan): boolean {
  return attributes['next.span_type'] === ROOT_SPAN_TYPE;
}

function scrubUrls(span: ReadableSpan): void {
  const { attributes } = span;
  const url = attributes['http.url'];
  if ('http.target' in attributes) scrubTargetInName(span);
  for (const key of ['http.target', 'http.url']) {
    const text = attributes[key];
    const released = typeof text === 'string' ? releaseUrl(text, host.settings.policy) : undefined;
    if (released === undefined) delete attributes[key];
    else attributes[key] = released;
  }
  // A fetch's span is named by its whole URL.
  if (typeof url !== 'string' || !span.name.includes(url)) return;
  const name = span.name.replace(url, () => String(attributes['http.url'] ?? attributes['net.peer.name'] ?? '')).trim();
  Object.assign(span, { name });
  attributes['next.span_name'] = name;
}

/** Before version 16, a middleware's span is named by the raw path, and a request that found no route by its query too. */
function scrubTargetInName(span: ReadableSpan): void {
  const { attributes } = span;
  const scrub = (name: string): string =>
    name.replace(TARGET_IN_NAME, (whole, target: string) => {
      if (target === attributes['next.route']) return whole;
      const released = releaseUrl(target, host.settings.policy);
      return released === undefined ? '' : ` ${released}`;
    });
  Object.assign(span, { name: scrub(span.name) });
  const copy = attributes['next.span_name'];
  if (typeof copy === 'string') attributes['next.span_name'] = scrub(copy);
}

/** Next.js records on whichever span is active, as the app does. Only the caller tells the two apart. */
function scrubErrorsFromNext(spans: Span): void {
  const { recordException, setStatus } = spans;
  function scrubbedException(this: Span, exception: Exception, time?: TimeInput): void {
    if (!isFromNext(this, scrubbedException)) return recordException.call(this, exception, time);
    this.addEvent(SPAN_EVENT.exception, exceptionAttributes(describeFailure(exception), host), time);
  }
  function scrubbedStatus(this: Span, status: SpanStatus): Span {
    if (!status.message || !isFromNext(this, scrubbedStatus)) return setStatus.call(this, status);
    return setStatus.call(this, { code: status.code, message: releaseErrorMessage(status, host.settings.policy) });
  }
  host.installed(replaceMethod(spans, 'recordException', scrubbedException));
  host.installed(replaceMethod(spans, 'setStatus', scrubbedStatus));
}

function isFromNext(span: Span, called: Method): boolean {
  if (isNextRequest(span)) return true;
  const caller = { stack: '' };
  Error.captureStackTrace(caller, called);
  const frame = String(caller.stack).split('\n')[1];
  // Without a frame, as under `Error.stackTraceLimit = 0`, the text is not known to be the app's.
  return frame === undefined || NEXT_FRAME.test(frame);
}
