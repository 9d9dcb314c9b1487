import { backoffMs } from './backoff.ts';
import { RequestLimits } from './request-limits.ts';
import type { Retry, Send } from './send-result.ts';

export interface Batch {
  readonly body: Uint8Array;
  /** 0 for other signals. */
  readonly spanCount: number;
}

export interface BatchSender {
  readonly send: Send;
  /** Every part is within `maxBytes`, or holds a single item. */
  readonly split: (body: Uint8Array, maxBytes: number) => Batch[];
}

export interface QueueLimits {
  readonly maxBytes: number;
  readonly maxSpans: number;
  readonly concurrency: number;
  readonly timeoutMs: number;
}

export type QueueNews =
  /** `rejected` counts the items of a partial success. Spans among them are not in `spanCount`. */
  | { readonly kind: 'sent'; readonly spanCount: number; readonly rejected: number }
  | { readonly kind: 'dropped'; readonly spanCount: number; readonly cause: string; readonly wasRefused: boolean }
  | { readonly kind: 'unreachable'; readonly cause: string };

interface Flush {
  readonly deadline: number;
  triesLeft: number;
  finish(): void;
}

const BACKOFF_MS = [250, 5000] as const;
const FLUSH_BACKOFF_MS = [50, 250] as const;
const MAX_RETRY_AFTER_MS = 300_000;
/** A flush retries a few times for a brief fault, then gives up, so that a collector that is down does not delay exit. */
const FLUSH_TRIES = 3;

/** The batches of one signal: sent in order, kept through an outage, and dropped oldest first at the limits. */
export class SendQueue {
  private readonly waiting: Batch[] = [];
  private readonly flushes = new Set<Flush>();
  private readonly request: RequestLimits;
  private bytes = 0;
  private spans = 0;
  private inFlight = 0;
  private failedRounds = 0;
  private lastCause = '';
  private backoff: ReturnType<typeof setTimeout> | undefined;
  /** The end of a delay that the collector asked for. Unlike our own back-off, no flush cuts it short. */
  private notBefore = -Infinity;

  constructor(
    private readonly sender: BatchSender,
    private readonly limits: QueueLimits,
    private readonly tell: (news: QueueNews) => void,
  ) {
    this.request = new RequestLimits(limits.timeoutMs);
  }

  add(batch: Batch): void {
    this.waiting.push(this.hold(batch));
    this.pump();
    while (this.waiting.length > 0 && (this.bytes > this.limits.maxBytes || this.spans > this.limits.maxSpans)) {
      const { spanCount } = this.release(this.waiting.shift()!);
      this.tell({ kind: 'dropped', spanCount, cause: 'the queue is full', wasRefused: false });
    }
  }

  /** Resolves when all is sent, the time is up, or it is clear that no more can be sent in that time. */
  flush(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => (clearTimeout(timer), this.flushes.delete(flush), resolve());
      const flush = { deadline: performance.now() + timeoutMs, triesLeft: FLUSH_TRIES, finish };
      const timer = setTimeout(finish, timeoutMs);
      this.flushes.add(flush);
      this.pause(0);
      this.pump();
    });
  }

  private pump(): void {
    while (!this.backoff && this.inFlight < this.limits.concurrency && this.waiting.length > 0) {
      const batch = this.waiting.shift()!;
      const { maxBytes } = this.request;
      const wasSplit = batch.body.length > maxBytes && this.requeueInParts(batch, maxBytes);
      void this.deliver(wasSplit ? this.waiting.shift()! : batch);
    }
    if (this.inFlight > 0) return;
    for (const flush of this.flushes) {
      if (this.waiting.length > 0) {
        if (this.canHelp(flush)) continue;
        this.tell({ kind: 'unreachable', cause: this.lastCause });
      }
      flush.finish();
    }
  }

  private canHelp({ triesLeft, deadline }: Flush): boolean {
    return triesLeft > 0 && this.notBefore < deadline;
  }

  private async deliver(batch: Batch): Promise<void> {
    const { timeoutMs } = this.request;
    const startedAt = performance.now();
    this.inFlight++;
    const result = await this.sender.send(batch.body, timeoutMs);
    this.inFlight--;
    if (result.status === 'retry') {
      if (result.trouble === 'silent') this.request.unansweredAfter(timeoutMs);
      this.waiting.unshift(batch);
      this.backOff(result);
    } else if (result.status === 'sent') {
      this.failedRounds = 0;
      this.request.answeredAfter(performance.now() - startedAt);
      const { spanCount } = this.release(batch);
      const rejected = spanCount > 0 ? Math.min(result.rejected, spanCount) : result.rejected;
      this.tell({ kind: 'sent', spanCount: Math.max(0, spanCount - rejected), rejected });
    } else {
      this.failedRounds = 0;
      const half = batch.body.length / 2;
      if (result.status === 'too-large' && this.requeueInParts(batch, Math.min(half, this.request.maxBytes)))
        this.request.keepUnder(half);
      else
        this.tell({ kind: 'dropped', spanCount: this.release(batch).spanCount, cause: result.cause, wasRefused: true });
    }
    this.pump();
  }

  /** False for a single item. */
  private requeueInParts(batch: Batch, maxBytes: number): boolean {
    const parts = this.sender.split(batch.body, maxBytes);
    if (parts.length < 2) return false;
    this.release(batch);
    for (const part of parts.toReversed()) this.waiting.unshift(this.hold(part));
    return true;
  }

  private backOff({ trouble, cause, afterMs = 0 }: Retry): void {
    this.lastCause = cause;
    if (afterMs > 0)
      this.notBefore = Math.max(this.notBefore, performance.now() + Math.min(afterMs, MAX_RETRY_AFTER_MS));
    // Requests that fail together count as one round.
    if (!this.backoff) {
      // One failure is often a stale connection, and not worth a warning. A missing answer has already taken long.
      if (++this.failedRounds >= 2 || trouble === 'silent') this.tell({ kind: 'unreachable', cause });
      if (trouble === 'down') for (const flush of this.flushes) flush.triesLeft--;
    } else if (afterMs <= 0) return;
    const isFlushing = [...this.flushes].some((flush) => this.canHelp(flush));
    const [firstMs, maxMs] = isFlushing ? FLUSH_BACKOFF_MS : BACKOFF_MS;
    this.pause(backoffMs(isFlushing && trouble === 'down' ? 1 : this.failedRounds, firstMs, maxMs));
  }

  /** Sends nothing for `ownMs`, or for as long as the collector asked. */
  private pause(ownMs: number): void {
    const delayMs = Math.ceil(Math.max(ownMs, this.notBefore - performance.now()));
    clearTimeout(this.backoff);
    this.backoff = delayMs > 0 ? setTimeout(() => (this.pause(0), this.pump()), delayMs) : undefined;
  }

  private hold(batch: Batch): Batch {
    this.bytes += batch.body.length;
    this.spans += batch.spanCount;
    return batch;
  }

  private release(batch: Batch): Batch {
    this.bytes -= batch.body.length;
    this.spans -= batch.spanCount;
    return batch;
  }
}
