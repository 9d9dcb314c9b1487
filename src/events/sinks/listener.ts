import { isSpanContextValid, trace } from '@opentelemetry/api';
import { FINISHED } from '../../core/ending.ts';
import { host, type Listener } from '../../core/host.ts';
import {
  asOperation,
  type AttemptView,
  type CallView,
  type ConsumedView,
  type OperationView,
} from '../../core/views.ts';
import { fallbackCause } from '../../semconv/causes.ts';
import { roundToMicrosecond } from '../../support/clock.ts';
import { callApp } from '../../support/log.ts';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../../support/product.ts';
import { randomUUID } from '../../support/uuid.ts';
import { cacheStats, costUsage, errorInfo, known, streamStats, tokenUsage } from './event-data.ts';
import type { LifecycleEvent, LifecycleEventData, LifecycleEventType } from './event-types.ts';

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
const attemptIds = new WeakMap<CallView, string>();
let lastTimestamp = { ms: 0, text: '' };

/** Sends lifecycle events to `sink`, synchronously and in order, until the returned function is called. */
export function addSink(sink: Sink): () => void {
  if (typeof sink?.emit !== 'function')
    throw new TypeError('streamscope: a sink is an object with an emit(event) method');
  const stopListening = host.listen(sinkListener);
  if (!sinks.includes(sink)) sinks = [...sinks, sink];
  return () => {
    sinks = sinks.filter((other) => other !== sink);
    if (sinks.length === 0) stopListening();
  };
}

/** A sink that keeps every event, for tests. */
export function createCollectingSink(): CollectingSink {
  const events: LifecycleEvent[] = [];
  return { events, emit: (event) => void events.push(event), clear: () => void (events.length = 0) };
}

const sinkListener: Listener = {
  operationStarted: onOperationStarted,
  attemptStarted: onAttemptStarted,
  attemptEnded: onAttemptEnded,
  operationEnded: onOperationEnded,
  chunkDelivered: (work) => onChunk('plan' in work ? work : asOperation(work)),
  callStarted(call) {
    if (call.attempt) return;
    const operation = asOperation(call);
    onOperationStarted(operation);
    onAttemptStarted(operation.attempt!);
  },
  callEnded(call) {
    if (call.attempt) return;
    const operation = asOperation(call);
    onAttemptEnded(operation.attempt!);
    onOperationEnded(operation);
  },
};

function onOperationStarted(operation: OperationView): void {
  const { method, providerChain } = operation.plan;
  const data = { method, provider_chain: [...providerChain], task_type: operation.taskType };
  emit('llm.operation.started', operation, undefined, operation.startedAt, data);
}

function onAttemptStarted(attempt: AttemptView): void {
  const { operation, plan, startedAt, isFallback, previous } = attempt;
  if (previous?.ending === FINISHED) onAttemptCompleted(previous, previous.firstCall);
  if (isFallback) {
    emit('llm.fallback.selected', operation, undefined, startedAt, {
      from_provider_alias: previous!.plan.alias,
      to_provider_alias: plan.alias,
      cause: fallbackCause(previous!.ending!),
    });
  }
  emit('llm.attempt.started', operation, attempt, startedAt, {
    provider_alias: plan.alias,
    model_id: plan.request.model ?? UNKNOWN,
    attempt_number: attempt.number,
    is_retry: attempt.afterFailureOf !== undefined && !isFallback,
    is_fallback: isFallback,
  });
}

function onChunk(operation: OperationView): void {
  const { reading, chunkAt, chunkIndex } = operation.response;
  emit('llm.stream.chunk', operation, operation.attempt, chunkAt, {
    chunk_index: chunkIndex,
    chars_in_chunk: reading.text.length,
    time_since_start_ms: roundToMicrosecond(chunkAt - streamOpenedAt(operation)),
    chunk_content: operation.settings.policy.content === 'full' ? reading.text : undefined,
  });
}

function onAttemptEnded(attempt: AttemptView): void {
  const { operation, ending, startedAt, endedAt } = attempt;
  if (!ending?.failure) {
    // The latest attempt's completion waits for the operation or the next attempt. Those beside it (`embedMany`) do not.
    if (attempt !== operation.attempt) onAttemptCompleted(attempt, attempt.firstCall);
    return;
  }
  const data = {
    error: errorInfo(ending, operation.settings.policy),
    latency_ms: roundToMicrosecond(endedAt - startedAt),
  };
  emit('llm.attempt.failed', operation, attempt, endedAt, data);
}

/** This event describes what the consumer got, which is known once the operation has ended or moved on. */
function onAttemptCompleted(attempt: AttemptView, consumed: ConsumedView): void {
  const { operation, totals, lastCall, startedAt, endedAt } = attempt;
  emit('llm.attempt.completed', operation, attempt, endedAt, {
    latency_ms: roundToMicrosecond(endedAt - startedAt),
    final_model_id: lastCall.response.reading.model ?? lastCall.request.model ?? UNKNOWN,
    usage: tokenUsage(totals.usage, attempt),
    cost: costUsage(totals.cost),
    cache_stats: cacheStats(totals.usage),
    provider_response_id: lastCall.response.reading.id,
    response_char_count: consumed.response.charCount,
    response_preview: consumed.response.preview,
    stream_stats: streamStats(consumed, streamOpenedAt(operation)),
  });
}

function onOperationEnded(operation: OperationView): void {
  const { attempt, totals, endedAt } = operation;
  const tried = operation.attempts.map(({ plan }) => plan.alias);
  const ending = operation.ending!;
  const total_duration_ms = roundToMicrosecond(endedAt - operation.startedAt);
  const attempts_made = tried.length;
  if (attempt?.ending === FINISHED) {
    onAttemptCompleted(attempt, attempt.number === 1 || attempt.afterFailureOf ? operation : attempt.firstCall);
  }

  if (ending.termination === 'aborted') {
    const data = { cancelled_at_attempt: attempts_made, providers_tried_before_cancel: tried, total_duration_ms };
    return emit('llm.operation.cancelled', operation, undefined, endedAt, data);
  }
  if (ending.termination === 'error') {
    const error = errorInfo(ending, operation.settings.policy);
    const data = { error, attempts_made, providers_tried: tried, total_duration_ms };
    return emit('llm.operation.failed', operation, undefined, endedAt, data);
  }
  emit('llm.operation.completed', operation, undefined, endedAt, {
    attempts_made,
    final_provider_alias: attempt?.plan.alias ?? UNKNOWN,
    total_duration_ms,
    aggregate_usage: tokenUsage(totals.usage, attempt),
    aggregate_cost: costUsage(totals.cost),
  });
}

/** Events count from the first pull, or for a later attempt from when its provider was opened. */
function streamOpenedAt({ attempt, startedAt }: OperationView): number {
  return attempt && attempt.number > 1 ? attempt.startedAt : startedAt;
}

function emit<Type extends LifecycleEventType>(
  type: Type,
  operation: OperationView,
  attempt: AttemptView | undefined,
  at: number,
  data: LifecycleEventData[Type],
): void {
  const event = {
    spec_version: CONTRACT_VERSION,
    event_id: randomUUID(),
    event_type: type,
    occurred_at: timestamp(at + operation.origin.epochOffsetMs),
    emitted_at: timestamp(Date.now()),
    source: SOURCE,
    operation_id: operation.id,
    data: known(data),
  } as LifecycleEvent;
  if (attempt) event.attempt_id = attemptId(attempt);
  const parentId = operation.plan.parentId ?? operation.summedIn?.operation.id;
  if (parentId) event.parent_operation_id = parentId;
  const span = trace.getSpanContext(operation.context);
  if (span && isSpanContextValid(span))
    event.trace_context = { traceparent: `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}` };
  for (const sink of sinks) void callApp('a sink', () => sink.emit(event));
}

function attemptId({ firstCall }: AttemptView): string {
  let id = attemptIds.get(firstCall);
  if (!id) attemptIds.set(firstCall, (id = randomUUID()));
  return id;
}

// Formatting a date costs more than the rest of a chunk's event, and chunks come many to a millisecond.
function timestamp(epochMs: number): string {
  const ms = Math.floor(epochMs);
  if (ms !== lastTimestamp.ms) lastTimestamp = { ms, text: new Date(ms).toISOString() };
  return lastTimestamp.text;
}
