// The core's records in the terms of the typed events.
import type { Ending } from '../../core/ending.ts';
import type { Metadata, Scope } from '../../core/scope.ts';
import type { CallView } from '../../core/views.ts';
import { causeCategory } from '../../semconv/causes.ts';
import { roundToMicrosecond } from '../../support/clock.ts';
import { standardFinishReason } from '../../wire/finish-reasons.ts';
import { outputTokensOf } from '../../wire/usage.ts';
import { known } from '../sinks/event-data.ts';
import type { ErrorCategory, LlmEvent, LlmOutcomeEvent, LlmUsage, ScopedEvent } from './events.ts';

const NO_NAMESPACE: readonly string[] = Object.freeze([]);

export function scopeFields(invocationId: string, scope: Scope | undefined, metadata: Metadata | null): ScopedEvent {
  return {
    invocation_id: invocationId,
    correlation_id: scope?.invocation.correlationId ?? null,
    session_id: scope?.sessionId ?? null,
    user_id: scope?.invocation.userId ?? null,
    node_name: scope?.namespace.at(-1) ?? '',
    namespace: scope?.namespace ?? NO_NAMESPACE,
    attempt_index: scope?.attemptIndex ?? 0,
    fan_out_index: scope?.fanOutIndex ?? null,
    branch_name: scope?.branchName ?? null,
    caller_invocation_metadata: metadata,
  };
}

export function callFields(call: CallView, callId: string, where: ScopedEvent): LlmEvent {
  const { request, response, attempt } = call;
  return Object.assign(where, {
    session_id: where.session_id ?? attempt?.operation.plan.conversationId ?? null,
    call_id: callId,
    provider: request.provider,
    model: request.model ?? response.reading.model ?? '',
  });
}

export function outcomeFields(call: CallView, identity: LlmEvent): LlmOutcomeEvent {
  const { cost } = call;
  const { reading } = call.response;
  return Object.assign(identity, {
    request_id: reading.id ?? null,
    response_id: reading.id ?? null,
    response_model: reading.model ?? null,
    usage: usageOf(call),
    cost: cost ? Object.freeze({ usd: cost.usd, source: cost.source }) : null,
    latency_ms: roundToMicrosecond(call.endedAt - call.startedAt),
  });
}

export function finishReasonOf({ response: { reading } }: CallView): string | null {
  const reason = reading.finishReasons.find(Boolean);
  return reason === undefined ? null : standardFinishReason(reason);
}

export function errorCategoryOf(ending: Ending): ErrorCategory {
  if (ending.termination === 'aborted') return 'cancelled';
  if (ending.reason === 'truncated' || ending.failure?.type === 'SyntaxError') return 'provider_invalid_response';
  const cause = causeCategory(ending);
  if (cause === 'provider_auth') return 'provider_authentication';
  if (cause === 'provider_capacity') return 'provider_rate_limit';
  if (cause !== 'client_input' && cause !== 'provider_capability') return 'provider_unavailable';
  return ending.failure?.status === 404 ? 'provider_invalid_model' : 'provider_invalid_request';
}

function usageOf({ response, request }: CallView): LlmUsage | null {
  const { usage } = response.reading;
  if (!usage) return null;
  const output = outputTokensOf(usage, request.operationName) ?? null;
  const counts = known<LlmUsage>({
    prompt_tokens: usage.input ?? null,
    completion_tokens: output,
    total_tokens: usage.input === undefined || output === null ? null : usage.input + output,
    cached_tokens: usage.cacheRead,
    cache_creation_tokens: usage.cacheWrite,
    reasoning_tokens: usage.reasoning,
  });
  return Object.freeze(counts);
}
