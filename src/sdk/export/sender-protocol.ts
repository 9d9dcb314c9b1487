// What the app's thread and the sender thread say to each other.
import type { MessagePort } from 'node:worker_threads';
import type { OtlpTarget, Signal } from './otlp-target.ts';
import type { Batch, QueueNews } from './send-queue.ts';

export interface SenderConfig {
  readonly targets: Partial<Record<Signal, OtlpTarget | undefined>>;
  readonly maxQueuedSpans: number;
  readonly exportTimeoutMs: number;
}

export interface SenderData extends SenderConfig {
  readonly port: MessagePort;
  /** Holds the number of the last flush that has finished, for a thread that cannot wait for a message. */
  readonly flushed: Int32Array;
  readonly installedAt: string;
}

export interface Parcel extends Batch {
  readonly signal: Signal;
}

export type ToSender = Parcel | { readonly flush: number };
export type FromSender =
  (QueueNews & { readonly signal: Signal }) | { readonly kind: 'flushed'; readonly flush: number };

/** Where serialized telemetry is handed in. */
export interface Outbox {
  post(parcel: Parcel): void;
  flush(timeoutMs: number): Promise<void>;
  /** Blocks. For a process that is ending, where no promise would resolve. */
  flushNow(timeoutMs: number): void;
  close(): void;
}
