// The lifecycle in the terms of the observability contract.
import type { CapturePolicy } from '../../capture/policy.ts';
import type { Charge } from '../../pricing/charge.ts';
import { roundToMicrosecond } from '../../support/clock.ts';
import type { Usage } from '../../wire/usage.ts';
import type { Activity } from '../../core/response.ts';
import type { Attempt } from '../../core/attempt.ts';
import { releaseErrorMessage } from '../../capture/content.ts';
import type { Ending } from '../../core/ending.ts';
import type {
  CacheStats,
  CauseCategory,
  CostUsage,
  ErrorInfo,
  LifecycleEventData,
  StreamStats,
  TokenUsage,
} from './event-types.ts';

const CATEGORY_OF_TYPE: readonly [RegExp, CauseCategory][] = [
  [
    /^(ContextWindowExceeded|ContentPolicyViolation|ImageTooLarge|ContentBlockUnsupported|ProviderMalformed400)Error$/,
    'provider_capability',
  ],
  [/^(RateLimit|CreditExhaustion|(Session)?BudgetExceeded|Throttling)(Error|Exception)$/, 'provider_capacity'],
  [
    /^(Messages\w+|EmptyMessages|PromptRequired|NonContiguousSystem|BadRequest|InvalidImageUrl|Validation|Config)Error$/,
    'client_input',
  ],
  [/^AuthenticationError$/, 'provider_auth'],
  [/^AdapterInternalError$/, 'port_internal'],
];
const RETRYABLE: readonly CauseCategory[] = ['provider_capacity', 'provider_unavailable', 'network'];

type WithGaps<T> = { [Key in keyof T]: {} extends Pick<T, Key> ? T[Key] | undefined : T[Key] };

/** Drops the fields that are unknown, so that they are absent and not merely undefined. */
export function known<T extends object>(data: WithGaps<T>): T {
  const kept: Record<string, unknown> = {};
  for (const key in data) if (data[key] !== undefined) kept[key] = data[key];
  return kept as T;
}

export function causeCategory({ termination, reason, failure }: Ending): CauseCategory {
  if (termination === 'aborted') return 'unknown';
  if (reason !== 'provider_error') return 'network';
  const byType = CATEGORY_OF_TYPE.find(([pattern]) => pattern.test(failure?.type ?? ''));
  if (byType) return byType[1];
  const status = failure?.status ?? 500;
  if (status === 401 || status === 403) return 'provider_auth';
  if (status === 402 || status === 429) return 'provider_capacity';
  return status >= 500 || status === 408 ? 'provider_unavailable' : 'client_input';
}

export function errorInfo(ending: Ending, policy: CapturePolicy): ErrorInfo {
  const failure = ending.failure!;
  const category = causeCategory(ending);
  return known<ErrorInfo>({
    error_type: failure.type,
    cause_category: category,
    retryable: RETRYABLE.includes(category),
    fallback_worthy: RETRYABLE.includes(category) || category === 'provider_capability',
    provider_status_code: failure.status,
    provider_error_code: failure.code,
    message: releaseErrorMessage(failure, policy),
    details_redacted: policy.content !== 'full',
  });
}

export function fallbackData(attempt: Attempt): LifecycleEventData['llm.fallback.selected'] {
  const from = attempt.afterFailureOf!;
  const isAuth = causeCategory(from.ending!) === 'provider_auth';
  return {
    from_provider_alias: from.plan.alias,
    to_provider_alias: attempt.plan.alias,
    cause: isAuth ? 'provider_authentication_never_established' : 'provider_unavailable',
  };
}

/** An embedding has no output tokens. For any other call, a missing count is unknown. */
export function tokenUsage(usage: Usage | undefined, attempt: Attempt | undefined): TokenUsage | undefined {
  const output = usage?.output ?? (attempt?.plan.request.operationName === 'embeddings' ? 0 : undefined);
  if (usage?.input === undefined || output === undefined) return undefined;
  return known<TokenUsage>({
    inputTokens: usage.input,
    outputTokens: output,
    totalTokens: usage.input + output,
    reasoningTokens: usage.reasoning,
    cachedInputTokens: usage.cacheRead,
  });
}

export function costUsage(charge: Charge | undefined): CostUsage | undefined {
  if (charge?.inputUsd === undefined || charge.outputUsd === undefined) return undefined;
  return { inputUSD: charge.inputUsd, outputUSD: charge.outputUsd, totalUSD: charge.usd };
}

export function cacheStats(usage: Usage | undefined): CacheStats | undefined {
  if (!usage || (usage.cacheRead === undefined && usage.cacheWrite === undefined)) return undefined;
  const { input = Infinity, cacheRead, cacheWrite } = usage;
  return {
    provider_cache: known<CacheStats['provider_cache']>({
      status: cacheRead ? (cacheRead >= input ? 'hit' : 'partial') : 'miss',
      provider_reported: true,
      read_input_tokens: cacheRead,
      write_input_tokens: cacheWrite,
    }),
  };
}

/** The figures of a completed stream, counted from `originAt`. */
export function streamStats(activity: Activity, originAt: number = activity.startedAt): StreamStats | undefined {
  const { figures, startedAt } = activity;
  if (!figures) return undefined;
  const rebased = (ms: number): number => Math.max(0, roundToMicrosecond(startedAt + ms - originAt));
  return known<StreamStats>({
    ttft_ms: figures.ttftMs === undefined ? undefined : rebased(figures.ttftMs),
    total_stream_duration_ms: rebased(figures.durationMs ?? activity.latencyMs),
    chunk_count: figures.chunkCount,
    inter_chunk_latency_p50_ms: figures.p50Ms,
    inter_chunk_latency_p99_ms: figures.p99Ms,
    termination: 'complete',
  });
}
