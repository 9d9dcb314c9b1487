// Lifecycle → span attributes. An unknown figure sets none.
import { SpanStatusCode, type Attributes, type AttributeValue, type HrTime, type Span } from '@opentelemetry/api';
import type { CapturePolicy } from '../capture/policy.ts';
import type { Activity } from '../core/response.ts';
import type { Call } from '../core/call.ts';
import { releaseErrorMessage } from '../capture/content.ts';
import type { Ending } from '../core/ending.ts';
import type { Failure } from '../core/failure.ts';
import type { Scope } from '../core/scope.ts';
import { roundToMicrosecond } from '../support/clock.ts';
import type { Usage } from '../wire/usage.ts';
import { ATTR } from './names.ts';
import {
  ATTR_EXCEPTION_MESSAGE,
  ATTR_EXCEPTION_STACKTRACE,
  ATTR_EXCEPTION_TYPE,
} from '@opentelemetry/semantic-conventions';

export function set(span: Span, key: string, value: AttributeValue | undefined): void {
  if (value !== undefined) span.setAttribute(key, value);
}

/** A monotonic time as a time of day. */
export function spanTime(at: number, epochOffsetMs: number): HrTime {
  const epochMs = at + epochOffsetMs;
  const seconds = Math.floor(epochMs / 1000);
  return [seconds, Math.floor((epochMs - seconds * 1000) * 1e6)];
}

/** What a sampler may decide on. */
export function identityAttributes({ request }: Call): Attributes {
  // Assigned one by one, since a literal with computed keys takes V8's slow path.
  const attributes: Attributes = {};
  attributes[ATTR.operationName] = request.operationName;
  attributes[ATTR.providerName] = request.provider;
  attributes[ATTR.requestModel] = request.model;
  attributes[ATTR.serverAddress] = request.server?.address;
  attributes[ATTR.serverPort] = request.server?.port;
  return attributes;
}

export function setCall(span: Span, call: Call): void {
  const { parameters, reading, figures, cost, messages } = call;
  if (call.request.streamed) span.setAttribute(ATTR.requestStream, true);
  set(span, ATTR.maxTokens, parameters.maxTokens);
  set(span, ATTR.temperature, parameters.temperature);
  set(span, ATTR.topP, parameters.topP);
  set(span, ATTR.topK, parameters.topK);
  set(span, ATTR.frequencyPenalty, parameters.frequencyPenalty);
  set(span, ATTR.presencePenalty, parameters.presencePenalty);
  set(span, ATTR.seed, parameters.seed);
  set(span, ATTR.outputType, parameters.outputType);
  if (parameters.choiceCount !== 1) set(span, ATTR.choiceCount, parameters.choiceCount);
  if (call.resendCount > 0) span.setAttribute(ATTR.resendCount, call.resendCount);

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

export function setUsage(span: Span, usage: Usage | undefined): void {
  if (!usage) return;
  set(span, ATTR.inputTokens, usage.input);
  set(span, ATTR.outputTokens, usage.output);
  set(span, ATTR.cacheReadTokens, usage.cacheRead);
  set(span, ATTR.cacheWriteTokens, usage.cacheWrite);
  set(span, ATTR.reasoningTokens, usage.reasoning);
}

export function setStream(span: Span, activity: Activity, usage: Usage | undefined): void {
  const { figures } = activity;
  const ending = activity.ending!;
  if (figures || activity.preview) set(span, ATTR.preview, activity.preview);
  if (!figures) return;
  span.setAttribute(ATTR.termination, ending.termination);
  span.setAttribute(ATTR.endReason, ending.reason);
  set(span, ATTR.ttftMs, figures.ttftMs);
  set(span, ATTR.firstTextMs, figures.firstTextMs);
  set(span, ATTR.streamDurationMs, figures.durationMs);
  span.setAttribute(ATTR.chunkCount, figures.chunkCount);
  set(span, ATTR.gapP50Ms, figures.p50Ms);
  set(span, ATTR.gapP99Ms, figures.p99Ms);
  span.setAttribute(ATTR.providerWaitMs, figures.providerWaitMs);
  set(span, ATTR.consumerHoldMs, figures.consumerHoldMs);
  set(span, ATTR.maxStallMs, figures.maxStallMs);
  set(span, ATTR.consumerBound, figures.consumerBound);
  span.setAttribute(ATTR.charCount, activity.charCount);
  // Reasoning that was not streamed was done before the first output.
  const tokens = (usage?.output ?? 0) - (activity.reading.showsReasoning ? 0 : (usage?.reasoning ?? 0));
  if (tokens > 0 && figures.outputSpanMs && !figures.consumerBound) {
    span.setAttribute(ATTR.tokensPerSecond, roundToMicrosecond((tokens * 1000) / figures.outputSpanMs));
  }
}

export function setEnding(span: Span, { failure }: Ending): void {
  if (!failure) return;
  span.setAttribute(ATTR.errorType, failure.type);
  set(span, ATTR.httpStatus, failure.status);
  set(span, ATTR.errorCode, failure.code);
  span.setStatus({ code: SpanStatusCode.ERROR, message: failure.type });
}

export function setScope(span: Span, scope: Scope | undefined): void {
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

export function exceptionAttributes(failure: Failure, policy: CapturePolicy): Attributes {
  return {
    [ATTR_EXCEPTION_TYPE]: failure.type,
    [ATTR_EXCEPTION_MESSAGE]: releaseErrorMessage(failure, policy),
    [ATTR_EXCEPTION_STACKTRACE]: failure.frames?.length ? [failure.type, ...failure.frames].join('\n') : undefined,
    [ATTR.httpStatus]: failure.status,
    [ATTR.errorCode]: failure.code,
  };
}
