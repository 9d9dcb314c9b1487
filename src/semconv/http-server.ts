// A served request → the server span and the duration metric of the HTTP conventions.
import { SpanStatusCode, type Attributes, type Span, type SpanStatus } from '@opentelemetry/api';
import { releaseText, releaseUrl } from '../capture/content.ts';
import type { Ended, ServedView } from '../core/views.ts';
import { spanTime } from './attributes.ts';
import { setDelivery } from './delivery.ts';
import { INSTRUMENTS } from './instruments.ts';
import { Labels } from './labels.ts';
import { ATTR } from './names.ts';
import type { Recorder } from './recorder.ts';
import * as conventions from '@opentelemetry/semantic-conventions';

const KNOWN_METHODS = new Set([
  'CONNECT',
  'DELETE',
  'GET',
  'HEAD',
  'OPTIONS',
  'PATCH',
  'POST',
  'PUT',
  'QUERY',
  'TRACE',
]);
const HOST_AND_PORT = /^(?:\[([\d:a-f.]+)\]|([\w.-]{1,253}))(?::(\d{1,5}))?$/i;
const MAX_VISITOR_CHARS = 2048;

/** What the app and its framework have put on the span, which our own SDK lets us read. */
type RecordedSpan = Span & { readonly attributes?: Attributes; readonly status?: SpanStatus };

function methodOf({ request }: ServedView): string {
  return KNOWN_METHODS.has(request.method) ? request.method : '_OTHER';
}

export function serverSpanName(served: ServedView): string {
  const method = KNOWN_METHODS.has(served.request.method) ? served.request.method : 'HTTP';
  return served.route ? `${method} ${served.route}` : method;
}

export function requestAttributes(served: ServedView): Attributes {
  const { request, settings } = served;
  const attributes: Attributes = {};
  const method = (attributes[conventions.ATTR_HTTP_REQUEST_METHOD] = methodOf(served));
  if (method !== request.method) attributes[conventions.ATTR_HTTP_REQUEST_METHOD_ORIGINAL] = request.method;
  attributes[conventions.ATTR_URL_SCHEME] = request.scheme;
  attributes[conventions.ATTR_NETWORK_PROTOCOL_VERSION] = request.httpVersion;
  const named = HOST_AND_PORT.exec(request.host ?? '');
  if (named) attributes[ATTR.serverAddress] = named[1] ?? named[2];
  if (named?.[3]) attributes[ATTR.serverPort] = Number(named[3]);
  if (settings.policy.content === 'none') return attributes;

  const release = (text: string | undefined): string | undefined =>
    text && releaseText(text, MAX_VISITOR_CHARS, settings.policy);
  const peer = request.peerAddress;
  attributes[conventions.ATTR_URL_PATH] = releaseUrl(request.target, settings.policy);
  attributes[conventions.ATTR_CLIENT_ADDRESS] = release(request.forwardedFor?.split(',', 1)[0]?.trim() || peer);
  attributes[conventions.ATTR_NETWORK_PEER_ADDRESS] = release(peer);
  attributes[conventions.ATTR_USER_AGENT_ORIGINAL] = release(request.userAgent);
  return attributes;
}

function errorTypeOf({ thrown, status }: ServedView): string | undefined {
  return thrown?.type ?? (status !== undefined && status >= 500 ? String(status) : undefined);
}

export function endServerSpan(served: Ended<ServedView>): void {
  const span: RecordedSpan | undefined = served.span;
  if (!span?.isRecording()) return;
  setDelivery(span, served);
  if (!served.ownsSpan) return;
  if (served.status !== undefined) span.setAttribute(ATTR.httpStatus, served.status);
  if (served.route) span.updateName(serverSpanName(served)).setAttribute(ATTR.httpRoute, served.route);
  const errorType = errorTypeOf(served);
  if (errorType && !span.attributes?.[ATTR.errorType]) span.setAttribute(ATTR.errorType, errorType);
  if (errorType && !span.status?.code) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end(spanTime(served, served.endedAt));
}

export function recordServed(recorder: Recorder | undefined, served: Ended<ServedView>): void {
  const { request, status } = served;
  // Next.js sets its route on our span.
  const route = served.route ?? (served.span as RecordedSpan | undefined)?.attributes?.[ATTR.httpRoute];
  const hasWorked = status !== undefined && status < 400;
  const labels = Labels.NONE.with(conventions.ATTR_HTTP_REQUEST_METHOD, methodOf(served), hasWorked)
    .with(conventions.ATTR_URL_SCHEME, request.scheme, hasWorked)
    .with(conventions.ATTR_NETWORK_PROTOCOL_VERSION, request.httpVersion, hasWorked)
    .with(ATTR.httpRoute, typeof route === 'string' ? route : undefined, hasWorked)
    .with(ATTR.httpStatus, status, hasWorked)
    .with(ATTR.errorType, errorTypeOf(served));
  recorder?.series(INSTRUMENTS.serverDuration, labels).record((served.endedAt - served.startedAt) / 1000);
}
