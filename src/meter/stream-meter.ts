import { roundToMicrosecond } from '../support/clock.ts';
import { Gaps } from './gaps.ts';

/** A pull is late if the consumer held us longer than this and the source then answered at once. */
const LATE_HOLD_MS = 5;
const INSTANT_ANSWER_MS = 2;
/** On the first pull the client sets up its decoder, so even a waiting chunk takes longer. */
const INSTANT_FIRST_ANSWER_MS = 15;
const LATE_SHARE_OF_CHUNKS = 0.1;
const LATE_SHARE_OF_TIME = 0.5;
const TOLERATED_SHIFT = 0.1;

/** Milliseconds, each absent unless measured. */
export interface StreamFigures {
  readonly firstChunkMs: number | undefined;
  readonly ttftMs: number | undefined;
  readonly firstTextMs: number | undefined;
  readonly durationMs: number | undefined;
  readonly chunkCount: number;
  readonly p50Ms: number | undefined;
  readonly p99Ms: number | undefined;
  readonly providerWaitMs: number;
  readonly consumerHoldMs: number | undefined;
  readonly maxStallMs: number | undefined;
  readonly consumerBound: boolean | undefined;
  /** From first to last output. */
  readonly outputSpanMs: number | undefined;
}

/** Times one stream. It reads no clock: each event brings its own time. */
export class StreamMeter {
  readonly gaps = new Gaps();
  chunkCount = 0;
  lastActivityAt: number;
  /** Whether the first chunk, or the first output, sat waiting for a late consumer. */
  firstChunkInflated = false;
  ttftInflated = false;

  private readonly startedAt: number;
  // NaN until it happens, which keeps these fields unboxed numbers.
  private firstChunkAt = NaN;
  private lastChunkAt = NaN;
  private firstOutputAt = NaN;
  private lastOutputAt = NaN;
  private firstTextAt = NaN;

  private pendingPulls = 0;
  private waitMs = 0;
  private holdMs = 0;
  private lastHoldMs = 0;
  private maxStallMs = 0;
  private outputCount = 0;
  private latePulls = 0;
  private lateHoldMs = 0;
  /** True from a late pull until the source next keeps us waiting. */
  private behind = false;
  private lateSinceOutput = false;
  private lastOutputInflated = false;

  constructor(startedAt: number) {
    this.startedAt = startedAt;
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

  /** The source owes nothing for now. From here until the next pull, the time is the consumer's. */
  released(at: number): void {
    if (this.isWaiting) this.answered(at);
  }

  received(at: number, isOutput: boolean, hasText: boolean): void {
    const waitMs = this.answered(at);
    const holdMs = this.lastHoldMs;
    this.lastHoldMs = 0;
    const instantMs =
      this.chunkCount === 0
        ? Math.max(INSTANT_ANSWER_MS, Math.min(holdMs / 10, INSTANT_FIRST_ANSWER_MS))
        : INSTANT_ANSWER_MS;
    if (waitMs >= instantMs) this.behind = false;
    else if (holdMs > LATE_HOLD_MS) {
      this.behind = this.lateSinceOutput = true;
      this.latePulls++;
      this.lateHoldMs += holdMs;
    }

    if (this.chunkCount++ === 0) {
      this.firstChunkAt = at;
      this.firstChunkInflated = this.behind;
    }
    this.lastChunkAt = at;
    if (!isOutput) return;

    if (this.outputCount++ === 0) {
      this.firstOutputAt = at;
      this.ttftInflated = this.behind;
    } else this.gaps.add(at - this.lastOutputAt, this.behind && this.lateSinceOutput);
    this.lastOutputAt = at;
    this.lastOutputInflated = this.behind;
    this.lateSinceOutput = false;
    if (hasText && Number.isNaN(this.firstTextAt)) this.firstTextAt = at;
  }

  /** Closes the wait or hold that is under way, and gives the figures. Behind buffers, quick pulls prove nothing. */
  stop(at: number, isBuffered: boolean = false): StreamFigures {
    if (this.isWaiting) this.answered(at);
    else this.holdMs += Math.max(0, at - this.lastActivityAt);
    const percentiles = this.gaps.percentiles();
    return {
      firstChunkMs: between(this.startedAt, this.firstChunkAt),
      ttftMs: between(this.startedAt, this.firstOutputAt),
      firstTextMs: between(this.startedAt, this.firstTextAt),
      durationMs: between(this.startedAt, this.lastChunkAt),
      chunkCount: this.chunkCount,
      p50Ms: percentiles?.p50,
      p99Ms: percentiles?.p99,
      providerWaitMs: roundToMicrosecond(this.waitMs),
      consumerHoldMs: isBuffered ? undefined : roundToMicrosecond(this.holdMs),
      maxStallMs: this.outputCount > 0 ? roundToMicrosecond(this.maxStallMs) : undefined,
      consumerBound: this.isConsumerBound(isBuffered) || (isBuffered ? undefined : false),
      outputSpanMs: this.outputSpanMs(),
    };
  }

  private answered(at: number): number {
    const waitMs = at - this.lastActivityAt;
    if (this.pendingPulls > 0) this.pendingPulls--;
    this.lastActivityAt = at;
    this.waitMs += waitMs;
    if (this.outputCount > 0 && waitMs > this.maxStallMs) this.maxStallMs = waitMs;
    return waitMs;
  }

  /** Late on many chunks, or for most of the time. One stray pause in a long stream is neither. */
  private isConsumerBound(isBuffered: boolean): boolean {
    if (this.latePulls === 0) return false;
    const isOften = this.latePulls >= this.chunkCount * LATE_SHARE_OF_CHUNKS;
    const tookMostSince = (at: number): boolean => this.lateHoldMs >= (this.lastChunkAt - at) * LATE_SHARE_OF_TIME;
    if (this.latePulls > 1) return isOften || tookMostSince(this.firstChunkAt);
    // Behind buffers, a consumer that starts late holds up whichever pull finds them full.
    return (isOften || this.firstChunkInflated || isBuffered) && tookMostSince(this.startedAt);
  }

  /** Unknown if the consumer's lateness has moved either end by much. */
  private outputSpanMs(): number | undefined {
    const spanMs = between(this.firstOutputAt, this.lastOutputAt);
    const isMoved = (this.ttftInflated || this.lastOutputInflated) && this.lateHoldMs > (spanMs ?? 0) * TOLERATED_SHIFT;
    return isMoved ? undefined : spanMs;
  }
}

function between(from: number, to: number): number | undefined {
  return Number.isNaN(to) ? undefined : roundToMicrosecond(to - from);
}
