// What a request's user got → attributes and events of the server span, and metrics by route.
import type { Span } from '@opentelemetry/api';
import type { CallView, ServedView } from '../core/views.ts';
import { set } from './attributes.ts';
import { INSTRUMENTS } from './instruments.ts';
import { Labels } from './labels.ts';
import { ATTR, SPAN_EVENT } from './names.ts';
import type { Recorder } from './recorder.ts';
import { addSeriesEvent } from './series-events.ts';

export function setDelivery(span: Span, served: ServedView): void {
  const { delivery, writes } = served;
  if (!delivery) return;
  span.setAttribute(ATTR.deliveryOutcome, delivery.outcome);
  set(span, ATTR.deliveryTtftMs, delivery.ttftMs);
  set(span, ATTR.deliveryMaxDelayMs, delivery.maxDelayMs);
  set(span, ATTR.deliveryUnreadMs, delivery.unreadMs);
  if (!writes) return;
  addSeriesEvent(span, SPAN_EVENT.writes, served, writes);
  addSeriesEvent(span, SPAN_EVENT.blocks, served, served.blocks);
}

export function recordDelivery(recorder: Recorder | undefined, { delivery, route }: ServedView): void {
  if (!recorder || !delivery) return;
  const labels = Labels.NONE.with(ATTR.httpRoute, route, true).with(ATTR.deliveryOutcome, delivery.outcome, true);
  recorder.series(INSTRUMENTS.deliveryEnded, labels).record(1);
  recorder.recordSeconds(INSTRUMENTS.deliveryTtft, labels, delivery.ttftMs);
  recorder.recordSeconds(INSTRUMENTS.deliveryMaxDelay, labels, delivery.maxDelayMs);
}

export function recordUnreadCost(recorder: Recorder, { served, cost, endedAt }: CallView): void {
  if (cost && served?.leftAt !== undefined && served.leftAt < endedAt)
    recorder.series(INSTRUMENTS.unreadCost, Labels.NONE.with(ATTR.httpRoute, served.route, true)).record(cost.usd);
}
