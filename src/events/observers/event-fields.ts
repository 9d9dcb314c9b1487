// The lifecycle in the terms of the typed events.
import type { Call } from '../../core/call.ts';
import type { Ending } from '../../core/ending.ts';
import { causeCategory, known } from '../sinks/event-data.ts';
import type { Metadata, Scope } from '../../core/scope.ts';
import { roundToMicrosecond } from '../../support/clock.ts';
import type { ErrorCategory, LlmEvent, LlmOutcomeEvent, LlmUsage, ScopedEvent } from './events.ts';

const NO_NAMESPACE: readonly string[] = Object.freeze([]);

/** Each provider's finish reasons under the specification's four. Any other stays as it came. */
const PROVIDER_FINISH_REASONS: Readonly<Record<string, readonly string[]>> = {
  stop: ['stop', 'end_turn', 'stop_sequence'],
  length: ['max_tokens', 'max_output_tokens', 'model_length', 'model_context_window_exceeded'],
  tool_calls: ['tool_use', 'tool-calls', 'function_call'],
  content_filter: [
    'content-filter',
    'content_filtered',
    'guardrail_intervened',
    'refusal',
    'safety',
    'recitation',
    'blocklist',
    'prohibited_content',
    'spii',
  ],
};
const STANDARD_FINISH_REASON = new Map(
  Object.entries(PROVIDER_FINISH_REASONS).flatMap(([standard, reasons]) =>
    reasons.map((reason) => [reason, standard] as const),
  ),
);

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

export function callFields(call: Call, callId: string, where: ScopedEvent): LlmEvent {
  const { request, reading, operation } = call;
  return Object.assign(where, {
    session_id: where.session_id ?? operation.plan.conversationId ?? null,
    call_id: callId,
    provider: request.provider,
    model: request.model ?? reading.model ?? '',
  });
}

export function outcomeFields(call: Call, identity: LlmEvent): LlmOutcomeEvent {
  const { reading, cost } = call;
  return Object.assign(identity, {
    request_id: reading.id ?? null,
    response_id: reading.id ?? null,
    response_model: reading.model ?? null,
    usage: usageOf(call),
    cost: cost ? Object.freeze({ usd: cost.usd, source: cost.source }) : null,
    latency_ms: roundToMicrosecond(call.latencyMs),
  });
}

export function finishReasonOf({ reading }: Call): string | null {
  const reason = reading.finishReasons.find(Boolean);
  return reason === undefined ? null : (STANDARD_FINISH_REASON.get(reason.toLowerCase()) ?? reason);
}

export function errorCategoryOf(ending: Ending): ErrorCategory {
  if (ending.termination === 'aborted') return 'cancelled';
  if (ending.reason === 'truncated' || ending.failure?.type === 'SyntaxError') return 'provider_invalid_response';
  switch (causeCategory(ending)) {
    case 'provider_auth':
      return 'provider_authentication';
    case 'provider_capacity':
      return 'provider_rate_limit';
    case 'client_input':
    case 'provider_capability':
      return ending.failure?.status === 404 ? 'provider_invalid_model' : 'provider_invalid_request';
    default:
      return 'provider_unavailable';
  }
}

function usageOf({ reading: { usage }, request }: Call): LlmUsage | null {
  if (!usage) return null;
  const output = usage.output ?? (request.operationName === 'embeddings' ? 0 : null);
  return Object.freeze(
    known<LlmUsage>({
      prompt_tokens: usage.input ?? null,
      completion_tokens: output,
      total_tokens: usage.input === undefined || output === null ? null : usage.input + output,
      cached_tokens: usage.cacheRead,
      cache_creation_tokens: usage.cacheWrite,
      reasoning_tokens: usage.reasoning,
    }),
  );
}
