// The envelope and data shapes of `@llm-ports/observability-contract`, with the differences that docs/events.md lists.
import type { CauseCategory, FallbackCause } from '../../semconv/causes.ts';

export interface TokenUsage {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  reasoningTokens?: number;
  cachedInputTokens?: number;
}

export interface CostUsage {
  inputUSD: number;
  outputUSD: number;
  totalUSD: number;
}

export interface ErrorInfo {
  error_type: string;
  cause_category: CauseCategory;
  retryable: boolean;
  fallback_worthy: boolean;
  provider_status_code?: number;
  provider_error_code?: string;
  message?: string;
  details_redacted?: boolean;
}

export interface StreamStats {
  ttft_ms?: number;
  total_stream_duration_ms: number;
  chunk_count: number;
  inter_chunk_latency_p50_ms?: number;
  inter_chunk_latency_p99_ms?: number;
  termination: 'complete';
}

export interface CacheStats {
  provider_cache: {
    status: 'hit' | 'miss' | 'partial';
    provider_reported: true;
    read_input_tokens?: number;
    write_input_tokens?: number;
  };
}

export interface LifecycleEventData {
  'llm.operation.started': { method: string; provider_chain: string[]; task_type?: string };
  'llm.attempt.started': {
    provider_alias: string;
    model_id: string;
    attempt_number: number;
    is_retry: boolean;
    is_fallback: boolean;
  };
  'llm.fallback.selected': {
    from_provider_alias: string;
    to_provider_alias: string;
    cause: FallbackCause;
  };
  'llm.stream.chunk': {
    chunk_index: number;
    chars_in_chunk: number;
    time_since_start_ms: number;
    chunk_content?: string;
  };
  'llm.attempt.completed': {
    latency_ms: number;
    final_model_id: string;
    usage?: TokenUsage;
    cost?: CostUsage;
    cache_stats?: CacheStats;
    provider_response_id?: string;
    response_char_count?: number;
    response_preview?: string;
    stream_stats?: StreamStats;
  };
  'llm.attempt.failed': { error: ErrorInfo; latency_ms: number };
  'llm.operation.completed': {
    attempts_made: number;
    final_provider_alias: string;
    total_duration_ms: number;
    aggregate_usage?: TokenUsage;
    aggregate_cost?: CostUsage;
  };
  'llm.operation.failed': {
    error: ErrorInfo;
    attempts_made: number;
    providers_tried: string[];
    total_duration_ms: number;
  };
  'llm.operation.cancelled': {
    cancelled_at_attempt: number;
    providers_tried_before_cancel: string[];
    total_duration_ms: number;
  };
}

export type LifecycleEventType = keyof LifecycleEventData;

export type LifecycleEvent = {
  [Type in LifecycleEventType]: {
    spec_version: string;
    event_id: string;
    event_type: Type;
    occurred_at: string;
    emitted_at: string;
    source: { library: string; library_version: string };
    operation_id: string;
    attempt_id?: string;
    parent_operation_id?: string;
    trace_context?: { traceparent: string };
    data: LifecycleEventData[Type];
  };
}[LifecycleEventType];
