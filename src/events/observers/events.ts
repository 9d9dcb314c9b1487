// The typed events. Field names and null rules are those of the OpenArmature specification.
import type { EndReason } from '../../core/ending.ts';
import type { CostSource } from '../../pricing/cost.ts';
import type { StreamStats } from '../sinks/event-types.ts';

export interface LlmUsage {
  /** Includes cached tokens. */
  readonly prompt_tokens: number | null;
  /** Includes reasoning. */
  readonly completion_tokens: number | null;
  readonly total_tokens: number | null;
  readonly cached_tokens?: number;
  readonly cache_creation_tokens?: number;
  readonly reasoning_tokens?: number;
}

export interface LlmCost {
  readonly usd: number;
  readonly source: CostSource;
}

export type ErrorCategory =
  | 'provider_unavailable'
  | 'provider_rate_limit'
  | 'provider_authentication'
  | 'provider_invalid_model'
  | 'provider_invalid_request'
  | 'provider_invalid_response'
  | 'cancelled';

export type NodePhase = 'started' | 'completed';

/** The fields of an event, without its discriminant. */
type FieldsOf<Event> = Omit<Event, 'type'>;

/** Where an event happened. Events are frozen, because all observers share them. */
export abstract class ScopedEvent {
  declare readonly invocation_id: string;
  declare readonly correlation_id: string | null;
  declare readonly session_id: string | null;
  declare readonly user_id: string | null;
  /** Empty outside any node. */
  declare readonly node_name: string;
  declare readonly namespace: readonly string[];
  declare readonly attempt_index: number;
  declare readonly fan_out_index: number | null;
  declare readonly branch_name: string | null;
  /** Null unless the observer asked for it. */
  declare readonly caller_invocation_metadata: Readonly<Record<string, unknown>> | null;

  /** @internal */
  constructor(type: string, fields: object) {
    Object.freeze(Object.assign(this, { type }, fields));
  }
}

export class NodeEvent extends ScopedEvent {
  declare readonly type: 'node';
  declare readonly phase: NodePhase;
  /** What the node threw. Null when it starts, and when it returns. */
  declare readonly error: unknown;
  /** Null unless the node was cancelled, or threw the error of an LLM call. */
  declare readonly error_category: ErrorCategory | null;

  constructor(fields: FieldsOf<NodeEvent>) {
    super('node', fields);
  }
}

export abstract class LlmEvent extends ScopedEvent {
  /** The same on all events of one provider call. */
  declare readonly call_id: string;
  declare readonly provider: string;
  /** The model that was asked for. */
  declare readonly model: string;
}

/** What is known of a call when it ends, however it ends. */
export abstract class LlmOutcomeEvent extends LlmEvent {
  /** The provider's id for the response. */
  declare readonly request_id: string | null;
  /** The same, under the name that later versions of the specification use. */
  declare readonly response_id: string | null;
  declare readonly response_model: string | null;
  declare readonly usage: LlmUsage | null;
  declare readonly cost: LlmCost | null;
  declare readonly latency_ms: number | null;
}

export class LlmCompletionEvent extends LlmOutcomeEvent {
  declare readonly type: 'llm.completion';
  declare readonly finish_reason: string | null;
  /** Null unless the call was streamed. */
  declare readonly stream_stats: Readonly<StreamStats> | null;
  /** The call's content deltas, joined. Null unless the observer takes token events and there were some. */
  declare readonly output_content: string | null;

  constructor(fields: FieldsOf<LlmCompletionEvent>) {
    super('llm.completion', fields);
  }
}

export class LlmFailedEvent extends LlmOutcomeEvent {
  declare readonly type: 'llm.failed';
  declare readonly error_category: ErrorCategory;
  declare readonly error_type: string;
  /** Null unless content capture is on. */
  declare readonly error_message: string | null;
  declare readonly status_code: number | null;
  declare readonly end_reason: EndReason;
  /** True if the app or the process ended the call, and not the provider or the network. */
  declare readonly cancelled: boolean;

  constructor(fields: FieldsOf<LlmFailedEvent>) {
    super('llm.failed', fields);
  }
}

export class LlmTokenEvent extends LlmEvent {
  declare readonly type: 'llm.token';
  /** Counts a call's token events from 0, so a hole shows that some were shed. */
  declare readonly chunk_index: number;
  declare readonly delta_kind: 'content' | 'reasoning';
  declare readonly delta: string;

  constructor(fields: FieldsOf<LlmTokenEvent>) {
    super('llm.token', fields);
  }
}

export type ObserverEvent = NodeEvent | LlmCompletionEvent | LlmFailedEvent | LlmTokenEvent;
