import type { Arrival } from './arrival-meter.ts';
import type { LoopMeter } from './loop-meter.ts';

/** A pull is late if the consumer held us longer than this and the chunk was waiting for it. */
const LATE_HOLD_MS = 5;
/** Where arrival cannot be seen, a chunk was waiting if the source answered this quickly. */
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
  /** The part of the waits in which the process was too busy to read. */
  localDelayMs = 0;
  /** The part of the holds that made the stream take longer. */
  consumersShareMs = 0;
  /** The longest that the latest chunk may have sat waiting for the consumer. 0 if the consumer waited for it. */
  lateByMs = 0;
  chunkCount = 0;
  private pendingPulls = 0;
  private loopDelayAtPullMs = 0;
  private isConsumersTurn = false;
  private lastHoldMs = 0;
  private firstChunkAt = NaN;
  private lastChunkAt = NaN;
  private latePulls = 0;
  private lateHoldMs = 0;
  private startedLate = false;

  constructor(
    private readonly startedAt: number,
    private readonly loop: LoopMeter,
  ) {
    this.lastActivityAt = startedAt;
  }

  get isWaiting(): boolean {
    return this.pendingPulls > 0;
  }

  /** The consumer asks for a chunk, or the request goes out. */
  pulled(at: number, loopDelayMs: number = this.loop.delayAt(at)): void {
    if (this.pendingPulls++ > 0) return;
    const holdMs = at - this.lastActivityAt;
    this.holdMs += holdMs;
    this.lastHoldMs = this.isConsumersTurn ? 0 : holdMs;
    if (this.isConsumersTurn) this.consumersShareMs += holdMs;
    this.isConsumersTurn = false;
    this.lastActivityAt = at;
    this.loopDelayAtPullMs = loopDelayMs;
  }

  /** Ends a wait that brought no chunk. With `isConsumersTurn`, the source can do nothing until the next pull. */
  released(at: number, isConsumersTurn: boolean = false): void {
    if (this.isWaiting) this.endWait(at);
    this.isConsumersTurn = isConsumersTurn;
  }

  received(at: number, arrival?: Arrival): void {
    const holdMs = this.lastHoldMs;
    const isFirst = this.chunkCount++ === 0;
    const hadArrived = arrival !== undefined && arrival.at <= this.lastActivityAt;
    const instantMs = Math.max(INSTANT_ANSWER_MS, isFirst ? Math.min(holdMs / 10, INSTANT_FIRST_ANSWER_MS) : 0);
    if (isFirst) this.firstChunkAt = at;
    this.lastChunkAt = at;
    this.lastHoldMs = 0;
    if (this.endWait(at) >= instantMs && !hadArrived) this.lateByMs = 0;
    else if (holdMs > LATE_HOLD_MS) {
      this.latePulls++;
      this.lateByMs += holdMs;
      this.lateHoldMs += holdMs;
      this.consumersShareMs += holdMs;
      this.startedLate ||= isFirst;
    }
  }

  /** All the time so far in which a chunk could have come unnoticed, a wait that is under way included. */
  unheardAt(at: number): number {
    const openMs = this.isWaiting ? this.delayInWaitAt(at) : Math.max(0, at - this.lastActivityAt);
    return this.holdMs + this.localDelayMs + openMs;
  }

  stop(at: number): void {
    if (!this.isWaiting) {
      this.isConsumersTurn = true;
      this.pulled(Math.max(at, this.lastActivityAt));
    }
    this.pendingPulls = 1;
    this.endWait(Math.max(at, this.lastActivityAt));
  }

  /** Late on many chunks, or for most of the time. One stray pause in a long stream is neither. */
  isConsumerBound(readsAhead: boolean): boolean {
    if (this.latePulls === 0) return false;
    const isOften = this.latePulls >= this.chunkCount * LATE_SHARE_OF_CHUNKS;
    const tookMostSince = (at: number): boolean => this.lateHoldMs >= (this.lastChunkAt - at) * LATE_SHARE_OF_TIME;
    if (this.latePulls > 1) return isOften || tookMostSince(this.firstChunkAt);
    // Where a library reads ahead, a consumer that starts late shows as one late pull, when the buffers are full.
    return (isOften || this.startedLate || readsAhead) && tookMostSince(this.startedAt);
  }

  private delayInWaitAt(at: number): number {
    return Math.max(0, Math.min(at - this.lastActivityAt, this.loop.delayAt(at) - this.loopDelayAtPullMs));
  }

  private endWait(at: number): number {
    const waitMs = at - this.lastActivityAt;
    this.localDelayMs += this.delayInWaitAt(at);
    this.loopDelayAtPullMs = this.loop.delayAt(at);
    if (this.pendingPulls > 0) this.pendingPulls--;
    this.lastActivityAt = at;
    this.waitMs += waitMs;
    return waitMs;
  }
}
