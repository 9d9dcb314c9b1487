import { between, roundToMicrosecond } from '../support/clock.ts';

/** A rate is given only if lateness may have moved neither end by more than this share. */
const TOLERATED_SHIFT = 0.1;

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
  /** The gaps between output chunks that nothing on our side inflated. Its owner empties it as it hands them on. */
  readonly gapSamples: number[] = [];
  // NaN until known, which keeps these fields unboxed numbers.
  private firstChunkAt = NaN;
  private firstOutputAt = NaN;
  private lastOutputAt = NaN;
  /** When the latest chunk came, on a clock that stands still while we could not hear. */
  private lastHeardAt = NaN;
  private firstChunkLateByMs = 0;
  private firstOutputLateByMs = 0;
  private lastOutputLateByMs = 0;
  private maxStallMs = 0;

  constructor(private readonly startedAt: number) {}

  /** `unheardMs` is all the time so far in which we could not have heard a chunk. This one may be `lateByMs` old. */
  arrived(at: number, unheardMs: number, lateByMs: number, isOutput: boolean): void {
    this.endSilence(at - unheardMs);
    if (Number.isNaN(this.firstChunkAt)) {
      this.firstChunkAt = at;
      this.firstChunkLateByMs = lateByMs;
    }
    if (!isOutput) return;
    if (Number.isNaN(this.firstOutputAt)) {
      this.firstOutputAt = at;
      this.firstOutputLateByMs = lateByMs;
    } else if (lateByMs === 0 || lateByMs === this.lastOutputLateByMs) this.gapSamples.push(at - this.lastOutputAt);
    this.lastOutputAt = at;
    this.lastOutputLateByMs = lateByMs;
  }

  stop(at: number, unheardMs: number): ProviderFigures {
    this.endSilence(at - unheardMs);
    const outputSpanMs = between(this.firstOutputAt, this.lastOutputAt);
    const shiftMs = Math.max(this.firstOutputLateByMs, this.lastOutputLateByMs);
    return {
      firstChunkMs: this.firstChunkLateByMs > 0 ? undefined : between(this.startedAt, this.firstChunkAt),
      ttftMs: this.firstOutputLateByMs > 0 ? undefined : between(this.startedAt, this.firstOutputAt),
      maxStallMs: outputSpanMs === undefined ? undefined : roundToMicrosecond(this.maxStallMs),
      outputSpanMs: shiftMs > (outputSpanMs ?? 0) * TOLERATED_SHIFT ? undefined : outputSpanMs,
    };
  }

  private endSilence(heardAt: number): void {
    if (!Number.isNaN(this.firstOutputAt)) this.maxStallMs = Math.max(this.maxStallMs, heardAt - this.lastHeardAt);
    this.lastHeardAt = heardAt;
  }
}
