// The body of a trace export → spans.
import { ATTR_SERVICE_NAME } from '@opentelemetry/semantic-conventions';
import { ATTR, SPAN_EVENT } from '../../../semconv/names.ts';
import { roundToMicrosecond } from '../../../support/clock.ts';
import { numberIn, textIn, type ChunkEvent, type Span, type SpanEvent } from '../span.ts';
import { decodeProtobuf } from './protobuf.ts';
import { Refusal, type OtlpEncoding } from './request.ts';
import { TRACE_EXPORT, type OtlpSpan } from './schema.ts';
import * as v from 'valibot';

/** All of the export, or a refusal. */
export function decodeSpans(body: Buffer, encoding: OtlpEncoding): Span[] {
  try {
    const decoded = encoding === 'json' ? JSON.parse(new TextDecoder().decode(body)) : decodeProtobuf(body);
    return v.parse(TRACE_EXPORT, decoded, { abortEarly: true }).resourceSpans.flatMap(({ resource, scopeSpans }) => {
      const named = textIn(resource ?? undefined, ATTR_SERVICE_NAME);
      const service = named?.startsWith('unknown_service') ? undefined : named;
      return scopeSpans.flatMap(({ spans }) => spans.map((span) => toSpan(span, service)));
    });
  } catch (error) {
    // The libraries' own messages quote the body, which may be a prompt.
    const path = v.isValiError(error) && v.getDotPath(error.issues[0]);
    throw new Refusal(
      400,
      `the body is no OTLP trace export in ${encoding}${path ? `: ${path} is missing or wrong` : ''}`,
    );
  }
}

function toSpan(span: OtlpSpan, service: string | undefined): Span {
  const { traceId, spanId, parentSpanId, name, kind, attributes, startTimeUnixNano: startedAt } = span;
  const events: SpanEvent[] = [];
  const chunks: ChunkEvent[] = [];
  for (const event of span.events) {
    const offsetMs = roundToMicrosecond(event.timeUnixNano - startedAt);
    if (event.name !== SPAN_EVENT.chunk) {
      events.push({ name: event.name, offsetMs, attributes: event.attributes });
      continue;
    }
    chunks.push({
      pulledMs: numberIn(event, ATTR.timeSinceStartMs) ?? offsetMs,
      arrivedMs: numberIn(event, ATTR.arrivedMs),
      chars: numberIn(event, ATTR.charsInChunk) ?? 0,
      text: textIn(event, ATTR.chunkContent),
    });
  }
  const endedAt = Math.max(startedAt, span.endTimeUnixNano);
  const hasFailed = span.status?.code === 'ERROR';
  return {
    traceId,
    id: spanId,
    parentId: parentSpanId,
    name,
    kind,
    service,
    startedAt,
    endedAt,
    hasFailed,
    attributes,
    events,
    chunks,
  };
}
