/** A pull is late if the consumer held us longer than this and the source then answered at once. */
const LATE_HOLD_MS = 5;
const INSTANT_ANSWER_MS = 2;
/** On the first pull the client sets up its decoder, so even a waiting chunk takes longer. */
const INSTANT_FIRST_ANSWER_MS = 15;
const LATE_SHARE_OF_CHUNKS = 0.1;
const LATE_SHARE_OF_TIME = 0.5;

/** Pull timing: splits a stream's time into waits for the source and holds by the consumer. */
export class PullMeter {
  lastActivityAt: number;
  waitMs = 0;
  holdMs = 0;
  /** The longest that the latest chunk may have sat waiting for the consumer. 0 if the consumer waited for it. */
  lateByMs = 0;
  private pendingPulls = 0;
  private lastHoldMs = 0;
  private latePulls = 0;
  private lateHoldMs = 0;
  private startedLate = false;

  constructor(startedAt: number) {
    this.lastActivityAt = startedAt;
  }

  get isWaiting(): boolean {
    return this.pendingPulls > 0;
  }

  /** The consumer asks for a chunk, or the request goes out. */
  pulled(at: number): void {
    if (this.pendingPulls++ > 0) return;
    this.lastHoldMs = at - this.lastActivityAt;
    this.holdMs += this.lastHoldMs;
    this.lastActivityAt = at;
  }

  /** Ends a wait that brought no chunk. From here until the next pull, the time is the consumer's. */
  released(at: number): void {
    if (this.isWaiting) this.endWait(at);
  }

  received(at: number, isFirst: boolean): void {
    const holdMs = this.lastHoldMs;
    const firstAnswerMs = isFirst ? Math.min(holdMs / 10, INSTANT_FIRST_ANSWER_MS) : 0;
    this.lastHoldMs = 0;
    if (this.endWait(at) >= Math.max(INSTANT_ANSWER_MS, firstAnswerMs)) this.lateByMs = 0;
    else if (holdMs > LATE_HOLD_MS) {
      this.latePulls++;
      this.lateByMs += holdMs;
      this.lateHoldMs += holdMs;
      this.startedLate ||= isFirst;
    }
  }

  stop(at: number): void {
    if (this.isWaiting) this.endWait(at);
    else this.holdMs += Math.max(0, at - this.lastActivityAt);
  }

  /** Late on many chunks, or for most of the time. One stray pause in a long stream is neither. */
  isConsumerBound(chunkCount: number, firstChunkMs: number, durationMs: number, readsAhead: boolean): boolean {
    if (this.latePulls === 0) return false;
    const isOften = this.latePulls >= chunkCount * LATE_SHARE_OF_CHUNKS;
    if (this.latePulls > 1) return isOften || this.lateHoldMs >= (durationMs - firstChunkMs) * LATE_SHARE_OF_TIME;
    // Where a library reads ahead, a consumer that starts late shows as one late pull, when the buffers are full.
    return (isOften || this.startedLate || readsAhead) && this.lateHoldMs >= durationMs * LATE_SHARE_OF_TIME;
  }

  private endWait(at: number): number {
    const waitMs = at - this.lastActivityAt;
    if (this.pendingPulls > 0) this.pendingPulls--;
    this.lastActivityAt = at;
    this.waitMs += waitMs;
    return waitMs;
  }
}
