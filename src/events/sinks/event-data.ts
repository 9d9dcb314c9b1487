// The core's records in the terms of the observability contract.
import { releaseErrorMessage } from '../../capture/content.ts';
import type { ContentPolicy } from '../../capture/policy.ts';
import type { Ending } from '../../core/ending.ts';
import type { AttemptView, ConsumedView } from '../../core/views.ts';
import type { Charge } from '../../pricing/charge.ts';
import { causeCategory, isRetryable } from '../../semconv/causes.ts';
import { roundToMicrosecond } from '../../support/clock.ts';
import { outputTokensOf, type Usage } from '../../wire/usage.ts';
import type { CacheStats, CostUsage, ErrorInfo, StreamStats, TokenUsage } from './event-types.ts';

/** Drops the fields that are unknown, so that they are absent and not merely undefined. */
export function known<T extends object>(data: T): T {
  const kept: Partial<T> = {};
  for (const key in data) if (data[key] !== undefined) kept[key] = data[key];
  return kept as T;
}

export function errorInfo(ending: Ending, policy: ContentPolicy): ErrorInfo {
  const failure = ending.failure!;
  const category = causeCategory(ending);
  return known<ErrorInfo>({
    error_type: failure.type,
    cause_category: category,
    retryable: isRetryable(category),
    fallback_worthy: isRetryable(category) || category === 'provider_capability',
    provider_status_code: failure.status,
    provider_error_code: failure.code,
    message: releaseErrorMessage(failure, policy),
    details_redacted: policy.content !== 'full',
  });
}

export function tokenUsage(usage: Usage | undefined, attempt: AttemptView | undefined): TokenUsage | undefined {
  const output = outputTokensOf(usage, attempt?.plan.request.operationName);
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
export function streamStats(work: ConsumedView, originAt: number = work.startedAt): StreamStats | undefined {
  const { startedAt, endedAt } = work;
  const { figures } = work.response;
  if (!figures) return undefined;
  const rebased = (ms: number): number => Math.max(0, roundToMicrosecond(startedAt + ms - originAt));
  return known<StreamStats>({
    ttft_ms: figures.ttftMs === undefined ? undefined : rebased(figures.ttftMs),
    total_stream_duration_ms: rebased(figures.durationMs ?? endedAt - startedAt),
    chunk_count: figures.chunkCount,
    inter_chunk_latency_p50_ms: figures.p50Ms,
    inter_chunk_latency_p99_ms: figures.p99Ms,
    termination: 'complete',
  });
}
