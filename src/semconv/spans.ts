// Lifecycle → spans.
import { SpanKind, trace, type Attributes, type Context, type Span } from '@opentelemetry/api';
import { settings } from '../config/settings.ts';
import type { Activity } from '../core/response.ts';
import type { Attempt } from '../core/attempt.ts';
import type { Call } from '../core/call.ts';
import { fallbackData } from '../events/sinks/event-data.ts';
import type { Listener } from '../core/host.ts';
import type { Operation } from '../core/operation.ts';
import type { ScopeRun } from '../core/scope.ts';
import {
  exceptionAttributes,
  identityAttributes,
  set,
  setCall,
  setEnding,
  setScope,
  setStream,
  setUsage,
  spanTime,
} from './attributes.ts';
import { addChunkEvent, countDroppedChunkEvents } from './chunk-events.ts';
import { currentTracer } from './destination.ts';
import { ATTR, OPERATION_SPAN_PREFIX, SPAN_EVENT } from './names.ts';

interface Spanned {
  readonly startedAt: number;
  context: Context;
  span: Span | undefined;
}

export const spanListener: Listener = {
  scopeStarted: startScopeSpan,
  scopeEnded: endScopeSpan,
  operationStarted: startOperationSpan,
  operationEnded: endOperationSpan,
  callStarted: startCallSpan,
  callLocated(call) {
    if (call.operation.isDirect) call.span?.setAttributes(identityAttributes(call));
  },
  callEnded: endCallSpan,
  chunkDelivered: addChunkEvent,
};

function startSpan(
  subject: Spanned,
  name: string,
  kind: SpanKind,
  attributes: Attributes,
  epochOffsetMs: number,
): void {
  const startTime = spanTime(subject.startedAt, epochOffsetMs);
  subject.span = currentTracer().startSpan(name, { kind, attributes, startTime }, subject.context);
  subject.context = trace.setSpan(subject.context, subject.span);
}

function startOperationSpan(operation: Operation): void {
  if (operation.isDirect) return;
  const { method, taskType, providerChain } = operation.plan;
  const attributes = { [ATTR.taskType]: taskType, [ATTR.providerChain]: [...providerChain] };
  startSpan(operation, OPERATION_SPAN_PREFIX + method, SpanKind.INTERNAL, attributes, operation.epochOffsetMs);
}

function endOperationSpan(operation: Operation): void {
  const { span, attempt, totals, epochOffsetMs } = operation;
  if (!span?.isRecording()) return;
  setUsage(span, totals.usage);
  setStream(span, operation, totals.usage);
  // Added last, because an SDK at its event limit drops the earliest.
  for (const each of operation.attempts) addAttemptEvents(span, each, epochOffsetMs);
  if (operation.ending!.termination === 'error' && !attempt?.ending?.failure) addException(span, operation);
  countDroppedChunkEvents(span, operation);
  endSpan(span, operation);
}

function addAttemptEvents(span: Span, attempt: Attempt, epochOffsetMs: number): void {
  if (attempt.isFallback) {
    const { from_provider_alias, to_provider_alias, cause } = fallbackData(attempt);
    const attributes = {
      [ATTR.fallbackFrom]: from_provider_alias,
      [ATTR.fallbackTo]: to_provider_alias,
      [ATTR.fallbackCause]: cause,
    };
    span.addEvent(SPAN_EVENT.fallback, attributes, spanTime(attempt.startedAt, epochOffsetMs));
  }
  const failure = attempt.ending?.failure;
  if (!failure) return;
  const attributes = {
    ...exceptionAttributes(failure, attempt.operation.policy),
    [ATTR.providerAlias]: attempt.plan.alias,
  };
  span.addEvent(SPAN_EVENT.exception, attributes, spanTime(attempt.endedAt, epochOffsetMs));
}

function callSpanName({ request }: Call): string {
  return request.model ? `${request.operationName} ${request.model}` : request.operationName;
}

/** A provisional call may yet turn out to be another, or none, so it is described only when it ends. */
function startCallSpan(call: Call): void {
  const attributes = call.kind === 'client' ? identityAttributes(call) : {};
  startSpan(call, callSpanName(call), SpanKind.CLIENT, attributes, call.operation.epochOffsetMs);
}

function endCallSpan(call: Call): void {
  const { span, operation, attempt, reading } = call;
  if (!span?.isRecording()) return;
  if (!operation.isDirect) {
    span.setAttribute(ATTR.providerAlias, attempt.plan.alias);
    set(span, ATTR.taskType, operation.plan.taskType);
  }
  if (call.kind === 'hollow') span.updateName(`attempt ${attempt.plan.alias}`);
  else {
    if (!operation.isDirect) span.updateName(callSpanName(call)).setAttributes(identityAttributes(call));
    setUsage(span, reading.usage);
    setStream(span, call, reading.usage);
    setCall(span, call);
  }
  if (call.ending!.termination === 'error') addException(span, call);
  if (operation.isDirect) countDroppedChunkEvents(span, call);
  endSpan(span, call);
}

function addException(span: Span, { ending, policy, endedAt, operation }: Activity): void {
  span.addEvent(
    SPAN_EVENT.exception,
    exceptionAttributes(ending!.failure!, policy),
    spanTime(endedAt, operation.epochOffsetMs),
  );
}

function endSpan(span: Span, { origin, operation, ending, endedAt }: Activity): void {
  set(span, ATTR.conversationId, operation.plan.conversationId);
  setScope(span, origin.scope);
  setEnding(span, ending!);
  span.end(spanTime(endedAt, operation.epochOffsetMs));
}

function startScopeSpan(run: ScopeRun): void {
  const { subject, scope, epochOffsetMs } = run;
  if (subject.kind === 'node') return startSpan(run, scope!.namespace.at(-1)!, SpanKind.INTERNAL, {}, epochOffsetMs);
  const isTool = subject.kind === 'tool';
  const operationName = isTool ? 'execute_tool' : 'invoke_workflow';
  const name = isTool ? subject.name : scope!.invocation.name;
  const attributes = isTool
    ? { [ATTR.toolName]: name, [ATTR.toolCallId]: subject.callId }
    : { [ATTR.workflowName]: name };
  const spanName = name ? `${operationName} ${name}` : operationName;
  startSpan(run, spanName, SpanKind.INTERNAL, { [ATTR.operationName]: operationName, ...attributes }, epochOffsetMs);
}

function endScopeSpan({ span, scope, ending, endedAt, epochOffsetMs }: ScopeRun): void {
  if (!span?.isRecording()) return;
  const endTime = spanTime(endedAt, epochOffsetMs);
  setScope(span, scope);
  setEnding(span, ending!);
  if (ending!.termination === 'error')
    span.addEvent(SPAN_EVENT.exception, exceptionAttributes(ending!.failure!, settings().policy), endTime);
  span.end(endTime);
}
