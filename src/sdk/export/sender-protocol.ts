// What the app's thread and the sender thread say to each other.
import type { MessagePort } from 'node:worker_threads';
import type { OtlpTarget, Signal } from './otlp-target.ts';
import type { Batch, QueueNews } from './send-queue.ts';

/** The thread's phase, how many parcels it has taken, and the number of the last flush that has finished. */
export const CELL = { phase: 0, taken: 1, flushed: 2 } as const;
export const PHASE = { starting: 0, running: 1, gone: 2 } as const;

const MIB = 1024 * 1024;
export const MAX_QUEUED_BYTES: Readonly<Record<Signal, number>> = {
  traces: 64 * MIB,
  metrics: 32 * MIB,
  logs: 8 * MIB,
};

export interface SenderConfig {
  readonly targets: Partial<Record<Signal, OtlpTarget | undefined>>;
  readonly maxQueuedSpans: number;
  /** How long a request's answer is awaited at first. */
  readonly timeoutsMs: Readonly<Record<Signal, number>>;
}

export interface SenderData extends SenderConfig {
  readonly port: MessagePort;
  /** Shared memory, for an app's thread that cannot wait for a message. See `CELL`. */
  readonly cells: Int32Array;
  readonly installedAt: string;
}

export interface Parcel extends Batch {
  readonly signal: Signal;
}

export type ToSender = Parcel | { readonly flush: number; readonly timeoutMs: number };
export type FromSender =
  (QueueNews & { readonly signal: Signal }) | { readonly kind: 'flushed'; readonly flush: number };

/** Where serialized telemetry is handed in. */
export interface Outbox {
  post(parcel: Parcel): void;
  /** A parcel is likely to come soon. */
  prepare?(): void;
  flush(timeoutMs: number): Promise<void>;
  /** Blocks. For a process that is ending, where no promise would resolve. */
  flushNow(timeoutMs: number): void;
  close(): void;
}
