import { between, roundToMicrosecond } from '../support/clock.ts';
import { LastOutputs } from './last-outputs.ts';

/** A rate is given only if lateness may have moved neither end by more than this share. */
const TOLERATED_SHIFT = 0.1;
/** Chunks that were heard late together still show a burst as one, unless they may have waited this long. */
const BURST_GAP_MS = 2;
const MAX_BURST_LATENESS_MS = 100;

/** When a chunk reached us. */
export interface Arrival {
  readonly at: number;
  /** The same moment on a clock that stands still while we cannot hear. */
  readonly heardAt: number;
  /** The longest that it may have waited for us. 0 if we were waiting for it. */
  readonly lateByMs: number;
}

/** What the provider is proven to have done, in milliseconds. */
export interface ProviderFigures {
  readonly firstChunkMs: number | undefined;
  readonly ttftMs: number | undefined;
  readonly maxStallMs: number | undefined;
  /** From first to last output. */
  readonly outputSpanMs: number | undefined;
}

/** Arrival timing: what the provider did, less what only looks like its doing because we heard it late. */
export class ArrivalMeter {
  /** The gaps between output chunks that nothing on our side changed, since they were last cleared. */
  readonly gapSamples: number[] = [];
  private readonly lastOutputs = new LastOutputs();
  // NaN until known, which keeps these fields unboxed numbers.
  private firstChunkAt = NaN;
  private firstOutputAt = NaN;
  private lastOutputAt = NaN;
  private firstChunkLateByMs = 0;
  private firstOutputLateByMs = 0;
  private lastOutputLateByMs = 0;
  private maxStallMs = 0;
  private silentFrom: number;
  private silentUntil: number;
  private stallTakenUntil = -Infinity;

  constructor(private lastHeardAt: number) {
    this.silentFrom = this.silentUntil = lastHeardAt;
  }

  /** The silence that the latest chunk ended, or the one that was last found under way. */
  get silenceMs(): number {
    return Math.max(0, this.silentUntil - this.silentFrom);
  }

  get hasOutput(): boolean {
    return !Number.isNaN(this.firstOutputAt);
  }

  arrived({ at, heardAt, lateByMs }: Arrival, isOutput: boolean, choice: number = 0): void {
    this.heard(heardAt);
    if (Number.isNaN(this.firstChunkAt)) {
      this.firstChunkAt = at;
      this.firstChunkLateByMs = lateByMs;
    }
    if (!isOutput) return;
    const gapMs = this.lastOutputs.gapAt(at, choice);
    if (!Number.isNaN(gapMs)) this.sampleGap(gapMs, lateByMs);
    if (!this.hasOutput) {
      this.firstOutputAt = at;
      this.firstOutputLateByMs = lateByMs;
    }
    this.lastOutputAt = at;
    this.lastOutputLateByMs = lateByMs;
  }

  /** Something came that ends a silence, though it is not counted as a chunk. */
  heard(heardAt: number): void {
    this.stillSilent(heardAt);
    if (this.hasOutput) this.maxStallMs = Math.max(this.maxStallMs, this.silenceMs);
    this.lastHeardAt = Math.max(heardAt, this.lastHeardAt);
  }

  clearGapSamples(): void {
    this.gapSamples.length = 0;
  }

  /** A new try of the request, before which nothing was due. */
  listenFrom(heardAt: number): void {
    this.silentFrom = this.silentUntil = this.lastHeardAt = heardAt;
  }

  stillSilent(heardAt: number, since: number = this.lastHeardAt): void {
    this.silentFrom = since;
    this.silentUntil = heardAt;
  }

  /** True once for each silence that has lasted `minMs`. */
  takeStall(minMs: number): boolean {
    if (this.silentUntil - this.silentFrom < minMs || this.silentFrom < this.stallTakenUntil) return false;
    this.stallTakenUntil = this.silentUntil;
    return true;
  }

  /** `sentAt` is when the request would have gone out but for our own delay, or absent if that cannot be told. */
  figures(sentAt: number | undefined): ProviderFigures {
    const since = (at: number, lateByMs: number): number | undefined =>
      sentAt === undefined || lateByMs > 0 ? undefined : between(sentAt, at);
    const outputSpanMs = between(this.firstOutputAt, this.lastOutputAt);
    const shiftMs = Math.max(this.firstOutputLateByMs, this.lastOutputLateByMs);
    return {
      firstChunkMs: since(this.firstChunkAt, this.firstChunkLateByMs),
      ttftMs: since(this.firstOutputAt, this.firstOutputLateByMs),
      maxStallMs: this.hasOutput ? roundToMicrosecond(this.maxStallMs) : undefined,
      outputSpanMs: shiftMs > (outputSpanMs ?? 0) * TOLERATED_SHIFT ? undefined : outputSpanMs,
    };
  }

  private sampleGap(gapMs: number, lateByMs: number): void {
    const isInflated = lateByMs > 0 && gapMs >= BURST_GAP_MS;
    const isShrunk = Math.max(lateByMs, this.lastOutputLateByMs) >= MAX_BURST_LATENESS_MS;
    if (!isInflated && !isShrunk) this.gapSamples.push(gapMs);
  }
}
