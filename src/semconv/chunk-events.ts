import type { Attributes, Span } from '@opentelemetry/api';
import { emitsChunkEvents } from '../config/settings.ts';
import type { ConsumedView } from '../core/views.ts';
import { roundToMicrosecond } from '../support/clock.ts';
import { warnOnce } from '../support/log.ts';
import { spanTime } from './attributes.ts';
import { ATTR, SPAN_EVENT } from './names.ts';
import { addSeriesEvent } from './series-events.ts';

export const MAX_CHUNK_EVENTS = 10_000;
/** Partial objects repeat all that came before, so their content would grow with the square of the stream. */
const MAX_CHUNK_CONTENT_CHARS = 262_144;

export function addChunkEvent(work: ConsumedView): void {
  const { span, settings } = work;
  const { reading, chunkAt, arrivedAt, chunkIndex, charCount } = work.response;
  if (chunkIndex >= MAX_CHUNK_EVENTS || !span?.isRecording() || !settings.emitStreamChunkEvents) return;
  const attributes: Attributes = {};
  attributes[ATTR.chunkIndex] = chunkIndex;
  attributes[ATTR.charsInChunk] = reading.text.length;
  attributes[ATTR.timeSinceStartMs] = roundToMicrosecond(chunkAt - work.startedAt);
  if (!Number.isNaN(arrivedAt)) attributes[ATTR.arrivedMs] = roundToMicrosecond(arrivedAt - work.startedAt);
  if (settings.policy.content === 'full') {
    if (charCount <= MAX_CHUNK_CONTENT_CHARS) attributes[ATTR.chunkContent] = reading.text;
    else span.setAttribute(ATTR.contentTruncated, true);
  }
  span.addEvent(SPAN_EVENT.chunk, attributes, spanTime(work, chunkAt));
}

/** Says when the process was blocked, which explains gaps between the chunk events. */
export function addBlocksEvent(span: Span, work: ConsumedView): void {
  if (emitsChunkEvents(work.settings)) addSeriesEvent(span, SPAN_EVENT.blocks, work, work.blocks);
}

/** Says how many chunk events the span lacks: those past our cap, and those past the SDK's. */
export function countDroppedChunkEvents(span: Span, { settings, response }: ConsumedView): void {
  if (!emitsChunkEvents(settings)) return;
  const overCap = Math.max(0, (response.figures?.chunkCount ?? 0) - MAX_CHUNK_EVENTS);
  const bySdk = (span as { droppedEventsCount?: number }).droppedEventsCount ?? 0;
  if (overCap + bySdk > 0) span.setAttribute(ATTR.chunkEventsDropped, overCap + bySdk);
  if (bySdk > 0) {
    warnOnce(
      `the SDK dropped a span's earliest chunk events at its event limit. To keep them all, set OTEL_SPAN_EVENT_COUNT_LIMIT or spanLimits.eventCountLimit above ${MAX_CHUNK_EVENTS}.`,
    );
  }
}
