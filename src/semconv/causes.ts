// The causes of failures and fallbacks, in the words of `@llm-ports/observability-contract`.
import type { Ending } from '../core/ending.ts';

export type CauseCategory =
  | 'client_input'
  | 'provider_capacity'
  | 'provider_auth'
  | 'provider_unavailable'
  | 'provider_capability'
  | 'network'
  | 'port_internal'
  | 'unknown';

const ERROR_TYPES: Partial<Record<CauseCategory, RegExp>> = {
  provider_capability:
    /^(ContextWindowExceeded|ContentPolicyViolation|ImageTooLarge|ContentBlockUnsupported|ProviderMalformed400)Error$/,
  provider_capacity: /^(RateLimit|CreditExhaustion|(Session)?BudgetExceeded|Throttling)(Error|Exception)$/,
  client_input:
    /^(Messages\w+|EmptyMessages|PromptRequired|NonContiguousSystem|BadRequest|InvalidImageUrl|Validation|Config)Error$/,
  provider_auth: /^AuthenticationError$/,
  port_internal: /^AdapterInternalError$/,
};

export function causeCategory({ termination, reason, failure }: Ending): CauseCategory {
  if (termination === 'aborted') return 'unknown';
  if (reason !== 'provider_error') return 'network';
  const byType = Object.entries(ERROR_TYPES).find(([, pattern]) => pattern.test(failure?.type ?? ''));
  return byType ? (byType[0] as CauseCategory) : categoryOfStatus(failure?.status);
}

/** An error without a status, such as one in mid-stream, counts as the provider's. */
export function categoryOfStatus(status: number = 500): CauseCategory {
  if (status === 401 || status === 403) return 'provider_auth';
  if (status === 402 || status === 429) return 'provider_capacity';
  return status >= 500 || status === 408 ? 'provider_unavailable' : 'client_input';
}

export function isRetryable(category: CauseCategory): boolean {
  return category === 'provider_capacity' || category === 'provider_unavailable' || category === 'network';
}

export type FallbackCause = 'provider_unavailable' | 'provider_authentication_never_established';

export function fallbackCause(failed: Ending): FallbackCause {
  return causeCategory(failed) === 'provider_auth'
    ? 'provider_authentication_never_established'
    : 'provider_unavailable';
}
