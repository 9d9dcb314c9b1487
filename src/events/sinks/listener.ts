import { isSpanContextValid, trace } from '@opentelemetry/api';
import { randomUUID } from 'node:crypto';
import { roundToMicrosecond } from '../../support/clock.ts';
import { logFault } from '../../support/log.ts';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../../support/product.ts';
import { isThenable } from '../../support/thenable.ts';
import type { Activity } from '../../core/response.ts';
import type { Attempt } from '../../core/attempt.ts';
import { cacheStats, costUsage, errorInfo, fallbackData, known, streamStats, tokenUsage } from './event-data.ts';
import type { LifecycleEvent, LifecycleEventData, LifecycleEventType } from './event-types.ts';
import { listen, type Listener } from '../../core/host.ts';
import type { Operation } from '../../core/operation.ts';

export interface Sink {
  emit(event: LifecycleEvent): unknown;
}

export interface CollectingSink extends Sink {
  readonly events: readonly LifecycleEvent[];
  clear(): void;
}

const CONTRACT_VERSION = '0.1.0-alpha.28';
const SOURCE = Object.freeze({ library: PRODUCT_NAME, library_version: PRODUCT_VERSION });
const UNKNOWN = 'unknown';

let sinks: readonly Sink[] = [];
const attemptIds = new WeakMap<Attempt, string>();
let lastTimestamp = { ms: 0, text: '' };

/** Sends lifecycle events to `sink`, synchronously and in order, until the returned function is called. */
export function addSink(sink: Sink): () => void {
  if (typeof sink?.emit !== 'function')
    throw new TypeError('streamscope: a sink is an object with an emit(event) method');
  listen(sinkListener);
  if (!sinks.includes(sink)) sinks = [...sinks, sink];
  return () => void (sinks = sinks.filter((other) => other !== sink));
}

/** A sink that keeps every event, for tests. */
export function createCollectingSink(): CollectingSink {
  const events: LifecycleEvent[] = [];
  return { events, emit: (event) => void events.push(event), clear: () => void (events.length = 0) };
}

const sinkListener: Listener = {
  operationStarted: whenHeard(onOperationStarted),
  attemptStarted: whenHeard(onAttemptStarted),
  chunkDelivered: whenHeard(onChunk),
  attemptEnded: whenHeard(onAttemptEnded),
  operationEnded: whenHeard(onOperationEnded),
};

function whenHeard<Subject>(handler: (subject: Subject) => void): (subject: Subject) => void {
  return (subject) => {
    if (sinks.length > 0) handler(subject);
  };
}

function onOperationStarted(operation: Operation): void {
  const { method, providerChain, taskType } = operation.plan;
  const data = known<LifecycleEventData['llm.operation.started']>({
    method,
    provider_chain: [...providerChain],
    task_type: taskType,
  });
  emit('llm.operation.started', operation, undefined, operation.startedAt, data);
}

function onAttemptStarted(attempt: Attempt): void {
  const { operation, plan, startedAt, isFallback } = attempt;
  if (operation.attempt?.ending?.termination === 'complete')
    onAttemptCompleted(operation.attempt, operation.attempt.firstCall);
  if (isFallback) emit('llm.fallback.selected', operation, undefined, startedAt, fallbackData(attempt));
  emit('llm.attempt.started', operation, attempt, startedAt, {
    provider_alias: plan.alias,
    model_id: plan.request.model ?? UNKNOWN,
    attempt_number: attempt.number,
    is_retry: attempt.afterFailureOf !== undefined && !isFallback,
    is_fallback: isFallback,
  });
}

function onChunk(activity: Activity): void {
  const { operation, reading, chunkAt, policy } = activity;
  const data: LifecycleEventData['llm.stream.chunk'] = {
    chunk_index: activity.meter!.chunkCount - 1,
    chars_in_chunk: reading.text.length,
    time_since_start_ms: roundToMicrosecond(chunkAt - streamOpenedAt(operation)),
  };
  if (policy.content === 'full') data.chunk_content = reading.text;
  emit('llm.stream.chunk', operation, operation.attempt, chunkAt, data);
}

function onAttemptEnded(attempt: Attempt): void {
  const { operation, ending, startedAt, endedAt } = attempt;
  if (!ending?.failure) {
    // Of attempts that run at once, only the latest is reported when the operation ends or moves on.
    if (attempt !== operation.attempt) onAttemptCompleted(attempt, attempt.firstCall);
    return;
  }
  const data = { error: errorInfo(ending, operation.policy), latency_ms: roundToMicrosecond(endedAt - startedAt) };
  emit('llm.attempt.failed', operation, attempt, endedAt, data);
}

/** This event describes what the consumer got, which is known once the operation has ended or moved on. */
function onAttemptCompleted(attempt: Attempt, delivery: Activity): void {
  const { operation, totals, lastCall, startedAt, endedAt } = attempt;
  const data = known<LifecycleEventData['llm.attempt.completed']>({
    latency_ms: roundToMicrosecond(endedAt - startedAt),
    final_model_id: lastCall.reading.model ?? lastCall.request.model ?? UNKNOWN,
    usage: tokenUsage(totals.usage, attempt),
    cost: costUsage(totals.cost),
    cache_stats: cacheStats(totals.usage),
    provider_response_id: lastCall.reading.id,
    response_char_count: delivery.charCount,
    response_preview: delivery.preview,
    stream_stats: streamStats(delivery, streamOpenedAt(operation)),
  });
  emit('llm.attempt.completed', operation, attempt, endedAt, data);
}

function onOperationEnded(operation: Operation): void {
  const { attempt, totals, endedAt } = operation;
  const aliasesTried = operation.attempts.map(({ plan }) => plan.alias);
  const ending = operation.ending!;
  const total_duration_ms = roundToMicrosecond(operation.latencyMs);
  const attempts_made = aliasesTried.length;
  if (attempt?.ending?.termination === 'complete')
    onAttemptCompleted(
      attempt,
      attempt.number === 1 || attempt.afterFailureOf ? operation.delivery : attempt.firstCall,
    );

  if (ending.termination === 'aborted') {
    const data = {
      cancelled_at_attempt: attempts_made,
      providers_tried_before_cancel: aliasesTried,
      total_duration_ms,
    };
    emit('llm.operation.cancelled', operation, undefined, endedAt, data);
  } else if (ending.termination === 'error') {
    const data = {
      error: errorInfo(ending, operation.policy),
      attempts_made,
      providers_tried: aliasesTried,
      total_duration_ms,
    };
    emit('llm.operation.failed', operation, undefined, endedAt, data);
  } else {
    const data = known<LifecycleEventData['llm.operation.completed']>({
      attempts_made,
      final_provider_alias: attempt?.plan.alias ?? UNKNOWN,
      total_duration_ms,
      aggregate_usage: tokenUsage(totals.usage, attempt),
      aggregate_cost: costUsage(totals.cost),
    });
    emit('llm.operation.completed', operation, undefined, endedAt, data);
  }
}

/** Events count from the first pull, or for a later attempt from when its provider was opened. */
function streamOpenedAt({ attempt, startedAt }: Operation): number {
  return attempt && attempt.number > 1 ? attempt.startedAt : startedAt;
}

function emit<Type extends LifecycleEventType>(
  type: Type,
  operation: Operation,
  attempt: Attempt | undefined,
  at: number,
  data: LifecycleEventData[Type],
): void {
  const event = {
    spec_version: CONTRACT_VERSION,
    event_id: randomUUID(),
    event_type: type,
    occurred_at: timestamp(at + operation.epochOffsetMs),
    emitted_at: timestamp(Date.now()),
    source: SOURCE,
    operation_id: operation.id,
    data,
  } as LifecycleEvent;
  if (attempt) event.attempt_id = attemptId(attempt);
  const parentId = operation.plan.parentId ?? operation.outerAttempt?.operation.id;
  if (parentId) event.parent_operation_id = parentId;
  const span = trace.getSpanContext(operation.delivery.context);
  if (span && isSpanContextValid(span))
    event.trace_context = { traceparent: `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}` };
  for (const sink of sinks) deliver(sink, event);
}

function deliver(sink: Sink, event: LifecycleEvent): void {
  try {
    const result = sink.emit(event);
    if (isThenable(result)) Promise.resolve(result).catch(logSinkFault);
  } catch (error) {
    logSinkFault(error);
  }
}

function logSinkFault(error: unknown): void {
  logFault('a sink', error);
}

function attemptId(attempt: Attempt): string {
  let id = attemptIds.get(attempt);
  if (!id) attemptIds.set(attempt, (id = randomUUID()));
  return id;
}

// Formatting a date costs more than the rest of a chunk's event, and chunks come many to a millisecond.
function timestamp(epochMs: number): string {
  const ms = Math.floor(epochMs);
  if (ms !== lastTimestamp.ms) lastTimestamp = { ms, text: new Date(ms).toISOString() };
  return lastTimestamp.text;
}
