// Core → spans.
import { SpanKind, type Attributes, type Span } from '@opentelemetry/api';
import type { Listener, SpanStarter } from '../core/host.ts';
import type { AttemptView, CallView, Ended, OperationView, ScopeView, ServedView, WorkView } from '../core/views.ts';
import { now } from '../support/clock.ts';
import {
  endSpan,
  exceptionAttributes,
  identityAttributes,
  setAttempt,
  setCall,
  setPace,
  setResponse,
  setStreamEnding,
  spanTime,
} from './attributes.ts';
import { fallbackCause } from './causes.ts';
import { addBlocksEvent, addChunkEvent, countDroppedChunkEvents } from './chunk-events.ts';
import type { Destination } from './destination.ts';
import { endServerSpan, requestAttributes, serverSpanName } from './http-server.ts';
import { ATTR, OPERATION_SPAN_PREFIX, SPAN_EVENT, STALL_SPAN } from './names.ts';
import { addSeriesEvent } from './series-events.ts';

export class SpanOutput implements SpanStarter {
  readonly listener: Listener = {
    scopeEnded: endScopeSpan,
    operationEnded: endOperationSpan,
    callEnded: endCallSpan,
    callDelegated: endDelegatedSpan,
    requestServed: endServerSpan,
    chunkDelivered: addChunkEvent,
    streamStalled: (call) => this.recordStall(call),
  };

  constructor(private readonly destination: Destination) {}

  ofCall(call: CallView): Span {
    return this.start(call, callSpanName(call), SpanKind.CLIENT, call.isProvisional ? {} : identityAttributes(call));
  }

  ofOperation(operation: OperationView): Span {
    const { method, providerChain } = operation.plan;
    const attributes = { [ATTR.taskType]: operation.taskType, [ATTR.providerChain]: [...providerChain] };
    return this.start(operation, OPERATION_SPAN_PREFIX + method, SpanKind.INTERNAL, attributes);
  }

  ofScope(run: ScopeView): Span {
    const { kind, name, callId } = run.subject;
    if (kind === 'node') return this.start(run, name!, SpanKind.INTERNAL, {});
    const operationName = kind === 'tool' ? 'execute_tool' : 'invoke_workflow';
    return this.start(run, name ? `${operationName} ${name}` : operationName, SpanKind.INTERNAL, {
      [ATTR.operationName]: operationName,
      [kind === 'tool' ? ATTR.toolName : ATTR.workflowName]: name,
      [ATTR.toolCallId]: callId,
    });
  }

  ofRequest(served: ServedView): Span {
    return this.start(served, serverSpanName(served), SpanKind.SERVER, requestAttributes(served));
  }

  /** A span of its own, because the call's is exported only when the stream ends. */
  private recordStall(call: CallView): void {
    const at = now();
    const { provider, model, server } = call.request;
    // Without the operation's name, by which back ends would count it as a call.
    const attributes = {
      [ATTR.providerName]: provider,
      [ATTR.requestModel]: model,
      [ATTR.serverAddress]: server?.address,
    };
    const startTime = spanTime(call, at - call.response.silenceMs);
    this.destination.tracer.startSpan(STALL_SPAN, { attributes, startTime }, call.context).end(spanTime(call, at));
  }

  private start(work: WorkView, name: string, kind: SpanKind, attributes: Attributes): Span {
    const startTime = spanTime(work, work.startedAt);
    const { tracer, isTracerOurs } = this.destination;
    if (!isTracerOurs) return tracer.startSpan(name, { kind, attributes, startTime }, work.origin.context);
    // The SDK copies a new span's attributes twice for its sampler, and none of ours reads them.
    return tracer.startSpan(name, { kind, startTime }, work.origin.context).setAttributes(attributes);
  }
}

function endOperationSpan(operation: Ended<OperationView>): void {
  const { span, attempt, totals } = operation;
  if (!span?.isRecording()) return;
  span.setAttributes({ [ATTR.conversationId]: operation.plan.conversationId });
  setResponse(span, operation, totals.usage);
  // A stream whose chunks were hidden has no figures, but its ending is known.
  if (operation.plan.source.streamed) setStreamEnding(span, operation.ending);
  if (attempt) setPace(span, attempt.lastCall);
  addBlocksEvent(span, operation);
  // Added last, because an SDK at its event limit drops the earliest.
  for (const each of operation.attempts) addAttemptEvents(span, each);
  if (!attempt?.ending?.failure) addException(span, operation);
  countDroppedChunkEvents(span, operation);
  endSpan(span, operation);
}

function addAttemptEvents(span: Span, attempt: AttemptView): void {
  const { operation, ending, plan } = attempt;
  if (attempt.isFallback) {
    const attributes = {
      [ATTR.fallbackFrom]: attempt.afterFailureOf!.plan.alias,
      [ATTR.fallbackTo]: plan.alias,
      [ATTR.fallbackCause]: fallbackCause(attempt.afterFailureOf!.ending!),
    };
    span.addEvent(SPAN_EVENT.fallback, attributes, spanTime(operation, attempt.startedAt));
  }
  if (!ending?.failure) return;
  const attributes = { ...exceptionAttributes(ending.failure, operation), [ATTR.providerAlias]: plan.alias };
  span.addEvent(SPAN_EVENT.exception, attributes, spanTime(operation, attempt.endedAt));
}

function callSpanName({ request }: CallView): string {
  return request.model ? `${request.operationName} ${request.model}` : request.operationName;
}

function endCallSpan(call: Ended<CallView>): void {
  const { span, attempt, response } = call;
  if (!span?.isRecording()) return;
  if (call.isRedescribed) span.updateName(callSpanName(call)).setAttributes(identityAttributes(call));
  setResponse(span, call, response.reading.usage);
  setCall(span, call);
  if (attempt) addSeriesEvent(span, SPAN_EVENT.arrivals, call, call.frameSizes);
  else addBlocksEvent(span, call);
  for (const { at, status, errorType } of call.refusals) {
    span.addEvent(SPAN_EVENT.retry, { [ATTR.httpStatus]: status, [ATTR.errorType]: errorType }, spanTime(call, at));
  }
  addException(span, call);
  if (attempt) setAttempt(span, attempt);
  else countDroppedChunkEvents(span, call);
  endSpan(span, call);
}

function endDelegatedSpan(call: Ended<CallView>): void {
  const { span, attempt } = call;
  if (!span?.isRecording() || !attempt) return;
  setAttempt(span.updateName(`attempt ${attempt.plan.alias}`), attempt);
  addException(span, call);
  endSpan(span, call);
}

function endScopeSpan(run: Ended<ScopeView>): void {
  if (!run.span?.isRecording()) return;
  addException(run.span, run);
  endSpan(run.span, run);
}

function addException(span: Span, work: Ended<WorkView>): void {
  const { termination, failure } = work.ending;
  if (termination !== 'error') return;
  span.addEvent(SPAN_EVENT.exception, exceptionAttributes(failure!, work), spanTime(work, work.endedAt));
}
