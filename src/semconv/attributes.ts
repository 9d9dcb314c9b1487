// Core → span attributes. An unknown figure sets none.
import { SpanStatusCode, type Attributes, type AttributeValue, type HrTime, type Span } from '@opentelemetry/api';
import { releaseErrorMessage } from '../capture/content.ts';
import type { Ending } from '../core/ending.ts';
import type { Failure } from '../core/failure.ts';
import type { Scope } from '../core/scope.ts';
import type { AttemptView, CallView, ConsumedView, Ended, WorkView } from '../core/views.ts';
import { roundToMicrosecond } from '../support/clock.ts';
import type { Usage } from '../wire/usage.ts';
import { ATTR } from './names.ts';
import * as conventions from '@opentelemetry/semantic-conventions';

const PARAMETERS = ['maxTokens', 'temperature', 'topP', 'topK', 'frequencyPenalty', 'presencePenalty', 'seed'] as const;

export function set(span: Span, key: string, value: AttributeValue | undefined): void {
  if (value !== undefined) span.setAttribute(key, value);
}

/** A monotonic time as a time of day. */
export function spanTime({ origin }: WorkView, at: number): HrTime {
  const epochMs = at + origin.epochOffsetMs;
  const seconds = Math.floor(epochMs / 1000);
  return [seconds, Math.floor((epochMs - seconds * 1000) * 1e6)];
}

/** What a sampler may decide on. */
export function identityAttributes({ request }: CallView): Attributes {
  // Assigned one by one, since a literal with computed keys takes V8's slow path.
  const attributes: Attributes = {};
  attributes[ATTR.operationName] = request.operationName;
  attributes[ATTR.providerName] = request.provider;
  attributes[ATTR.requestModel] = request.model;
  attributes[ATTR.serverAddress] = request.server?.address;
  attributes[ATTR.serverPort] = request.server?.port;
  return attributes;
}

export function setCall(span: Span, call: CallView): void {
  const { parameters, cost, messages } = call;
  const { reading, figures } = call.response;
  if (call.request.streamed) span.setAttribute(ATTR.requestStream, true);
  set(span, ATTR.taskType, call.taskType);
  for (const [name, value] of call.origin.scope?.invocation.labels ?? []) span.setAttribute(name, value);
  for (const name of PARAMETERS) set(span, ATTR[name], parameters[name]);
  set(span, ATTR.outputType, parameters.outputType);
  if (parameters.choiceCount !== 1) set(span, ATTR.choiceCount, parameters.choiceCount);
  if (call.resendCount > 0) span.setAttribute(ATTR.resendCount, call.resendCount);

  set(span, ATTR.requestId, call.headers?.requestId);
  set(span, ATTR.remainingRequests, call.headers?.requests.remaining);
  set(span, ATTR.remainingTokens, call.headers?.tokens.remaining);
  set(span, ATTR.connectMs, figures?.setUp.connectMs);
  set(span, ATTR.headersMs, figures?.setUp.headersMs);
  set(span, ATTR.retryMs, figures?.setUp.retryMs);

  setPace(span, call);
  if (reading.serverTimes) {
    set(span, ATTR.serverQueueMs, reading.serverTimes.queueMs);
    set(span, ATTR.serverLoadMs, reading.serverTimes.loadMs);
    set(span, ATTR.serverPromptMs, reading.serverTimes.promptMs);
    set(span, ATTR.serverGenerationMs, reading.serverTimes.generationMs);
  }

  set(span, ATTR.responseId, reading.id);
  set(span, ATTR.responseModel, reading.model);
  if (reading.finishReasons.length > 0) span.setAttribute(ATTR.finishReasons, reading.finishReasons.filter(Boolean));
  if (figures?.firstChunkMs !== undefined) span.setAttribute(ATTR.timeToFirstChunk, figures.firstChunkMs / 1000);
  if (cost) {
    span.setAttribute(ATTR.costAmount, cost.usd);
    span.setAttribute(ATTR.costCurrency, 'USD');
    span.setAttribute(ATTR.costSource, cost.source);
  }
  if (messages) {
    set(span, ATTR.systemInstructions, messages.system);
    set(span, ATTR.inputMessages, messages.input);
    set(span, ATTR.outputMessages, messages.output);
    if (messages.truncated) span.setAttribute(ATTR.contentTruncated, true);
  }
}

export function setAttempt(span: Span, { plan, operation }: AttemptView): void {
  span.setAttribute(ATTR.providerAlias, plan.alias);
  set(span, ATTR.taskType, operation.namedTaskType);
  set(span, ATTR.conversationId, operation.plan.conversationId);
}

function setUsage(span: Span, usage: Usage | undefined): void {
  if (!usage) return;
  set(span, ATTR.inputTokens, usage.input);
  set(span, ATTR.outputTokens, usage.output);
  set(span, ATTR.cacheReadTokens, usage.cacheRead);
  set(span, ATTR.cacheWriteTokens, usage.cacheWrite);
  set(span, ATTR.reasoningTokens, usage.reasoning);
}

export function setResponse(span: Span, { response, ending }: Ended<ConsumedView>, usage?: Usage): void {
  const { figures, preview } = response;
  setUsage(span, usage);
  if (figures || preview) set(span, ATTR.preview, preview);
  if (!figures) return;
  setStreamEnding(span, ending);
  set(span, ATTR.ttftMs, figures.ttftMs);
  set(span, ATTR.firstTextMs, figures.firstTextMs);
  set(span, ATTR.streamDurationMs, figures.durationMs);
  span.setAttribute(ATTR.chunkCount, figures.chunkCount);
  set(span, ATTR.gapP50Ms, figures.p50Ms);
  set(span, ATTR.gapP99Ms, figures.p99Ms);
  span.setAttribute(ATTR.providerWaitMs, figures.providerWaitMs);
  set(span, ATTR.consumerHoldMs, figures.consumerHoldMs);
  set(span, ATTR.maxStallMs, figures.provider.maxStallMs);
  set(span, ATTR.consumerBound, figures.consumerBound);
  span.setAttribute(ATTR.localDelayMs, figures.localDelayMs);
  span.setAttribute(ATTR.bottleneck, figures.bottleneck);
  span.setAttribute(ATTR.charCount, response.charCount);
}

export function setStreamEnding(span: Span, { termination, reason }: Ending): void {
  span.setAttribute(ATTR.termination, termination);
  span.setAttribute(ATTR.endReason, reason);
}

export function setPace(span: Span, { response: { tokensPerSecond } }: CallView): void {
  if (tokensPerSecond) span.setAttribute(ATTR.tokensPerSecond, roundToMicrosecond(tokensPerSecond));
}

export function endSpan(span: Span, work: Ended<WorkView>): void {
  setScope(span, work.origin.scope);
  if (work.ending.failure) setFailure(span, work.ending.failure);
  span.end(spanTime(work, work.endedAt));
}

function setFailure(span: Span, failure: Failure): void {
  span.setAttribute(ATTR.errorType, failure.type);
  set(span, ATTR.httpStatus, failure.status);
  set(span, ATTR.errorCode, failure.code);
  span.setStatus({ code: SpanStatusCode.ERROR, message: failure.type });
}

function setScope(span: Span, scope: Scope | undefined): void {
  if (!scope) return;
  const { invocation, namespace } = scope;
  span.setAttribute(ATTR.invocationId, invocation.id);
  set(span, ATTR.correlationId, invocation.correlationId);
  set(span, ATTR.conversationId, scope.sessionId);
  set(span, ATTR.userId, invocation.userId);
  set(span, ATTR.fanOutIndex, scope.fanOutIndex);
  set(span, ATTR.branchName, scope.branchName);
  if (namespace.length === 0) return;
  span.setAttribute(ATTR.nodeName, namespace.at(-1)!);
  span.setAttribute(ATTR.nodeNamespace, [...namespace]);
  span.setAttribute(ATTR.nodeAttemptIndex, scope.attemptIndex);
}

export function exceptionAttributes(failure: Failure, { settings }: Pick<WorkView, 'settings'>): Attributes {
  return {
    [conventions.ATTR_EXCEPTION_TYPE]: failure.type,
    [conventions.ATTR_EXCEPTION_MESSAGE]: releaseErrorMessage(failure, settings.policy),
    [conventions.ATTR_EXCEPTION_STACKTRACE]: failure.frames?.length
      ? [failure.type, ...failure.frames].join('\n')
      : undefined,
    [ATTR.httpStatus]: failure.status,
    [ATTR.errorCode]: failure.code,
  };
}
