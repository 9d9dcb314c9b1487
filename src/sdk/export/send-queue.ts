import type { Send } from './transport.ts';

export interface Batch {
  readonly body: Uint8Array;
  /** 0 for other signals. */
  readonly spanCount: number;
}

export interface QueueLimits {
  readonly maxBytes: number;
  readonly maxSpans: number;
  readonly concurrency: number;
}

export type QueueNews =
  | { readonly kind: 'sent'; readonly spanCount: number }
  | { readonly kind: 'dropped'; readonly spanCount: number; readonly cause: string; readonly wasRefused: boolean }
  | { readonly kind: 'unreachable'; readonly cause: string };

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 5000;
const MAX_RETRY_AFTER_MS = 60_000;
/** A flush rides out a hiccup, and does not spend its whole time on a collector that is plainly down. */
const FLUSH_BACKOFF_MS = 50;
const FLUSH_TRIES = 3;

/** The batches of one signal: sent in order, kept through an outage, and dropped oldest first at the limits. */
export class SendQueue {
  private readonly waiting: Batch[] = [];
  private bytes = 0;
  private spans = 0;
  private inFlight = 0;
  private failedRounds = 0;
  private backoff: ReturnType<typeof setTimeout> | undefined;
  private flushes: { triesLeft: number; resolve: () => void }[] = [];

  constructor(
    private readonly send: Send,
    private readonly limits: QueueLimits,
    private readonly tell: (news: QueueNews) => void,
  ) {}

  add(batch: Batch): void {
    // A serializer's buffer can be twice the size of its bytes, which matters once batches pile up.
    this.waiting.push(this.waiting.length > 0 ? { ...batch, body: batch.body.slice() } : batch);
    this.bytes += batch.body.length;
    this.spans += batch.spanCount;
    this.pump();
    while (this.waiting.length > 0 && (this.bytes > this.limits.maxBytes || this.spans > this.limits.maxSpans)) {
      const { spanCount } = this.release(this.waiting.shift()!);
      this.tell({ kind: 'dropped', spanCount, cause: 'the queue is full', wasRefused: false });
    }
  }

  /** Resolves when all is sent, or the collector has failed several times more. */
  flush(): Promise<void> {
    return new Promise((resolve) => {
      this.flushes.push({ triesLeft: FLUSH_TRIES, resolve });
      this.resume();
    });
  }

  private resume(): void {
    clearTimeout(this.backoff);
    this.backoff = undefined;
    this.pump();
  }

  private pump(): void {
    while (!this.backoff && this.inFlight < this.limits.concurrency && this.waiting.length > 0)
      void this.deliver(this.waiting.shift()!);
    const isIdle = this.inFlight === 0 && this.waiting.length === 0;
    for (const flush of this.flushes) if (isIdle || flush.triesLeft === 0) flush.resolve();
    this.flushes = isIdle ? [] : this.flushes.filter(({ triesLeft }) => triesLeft > 0);
  }

  private async deliver(batch: Batch): Promise<void> {
    this.inFlight++;
    const result = await this.send(batch.body);
    this.inFlight--;
    if (result.status === 'retry') {
      this.waiting.unshift(batch);
      if (!this.backoff) this.backOff(result.cause, result.afterMs);
    } else {
      const { spanCount } = this.release(batch);
      this.failedRounds = 0;
      if (result.status === 'refused') this.tell({ kind: 'dropped', spanCount, cause: result.cause, wasRefused: true });
      else {
        const rejected = Math.min(result.rejected, spanCount);
        this.tell({ kind: 'sent', spanCount: spanCount - rejected });
        if (rejected > 0)
          this.tell({ kind: 'dropped', spanCount: rejected, cause: 'it rejected part of a batch', wasRefused: true });
      }
    }
    this.pump();
  }

  private backOff(cause: string, afterMs: number | undefined): void {
    // One failure is often a stale connection, and not worth a warning.
    if (++this.failedRounds >= 2) this.tell({ kind: 'unreachable', cause });
    for (const flush of this.flushes) flush.triesLeft--;
    const isFlushing = this.flushes.some(({ triesLeft }) => triesLeft > 0);
    const ownMs = isFlushing
      ? FLUSH_BACKOFF_MS
      : Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (this.failedRounds - 1));
    this.backoff = setTimeout(() => this.resume(), Math.max(ownMs, Math.min(afterMs ?? 0, MAX_RETRY_AFTER_MS)));
  }

  private release(batch: Batch): Batch {
    this.bytes -= batch.body.length;
    this.spans -= batch.spanCount;
    return batch;
  }
}
