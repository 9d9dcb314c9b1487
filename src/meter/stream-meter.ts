import { between, roundToMicrosecond } from '../support/clock.ts';
import { ArrivalMeter, type ProviderFigures } from './arrival-meter.ts';
import { Gaps } from './gaps.ts';
import { PullMeter } from './pull-meter.ts';

/** Milliseconds, each absent unless measured. All but `provider` are as the consumer felt them. */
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
  readonly consumerBound: boolean | undefined;
  readonly provider: ProviderFigures;
}

/** Times one stream's chunks, with pulls standing in for arrivals. It reads no clock: each event brings its own time. */
export class StreamMeter {
  readonly pulls: PullMeter;
  readonly arrivals: ArrivalMeter;
  readonly gaps = new Gaps();
  chunkCount = 0;
  private firstChunkAt = NaN;
  private lastChunkAt = NaN;
  private firstOutputAt = NaN;
  private lastOutputAt = NaN;
  private firstTextAt = NaN;

  constructor(private readonly startedAt: number) {
    this.pulls = new PullMeter(startedAt);
    this.arrivals = new ArrivalMeter(startedAt);
  }

  received(at: number, isOutput: boolean, hasText: boolean): void {
    const { pulls } = this;
    pulls.received(at, this.chunkCount === 0);
    this.arrivals.arrived(at, pulls.holdMs, pulls.lateByMs, isOutput);
    if (this.chunkCount++ === 0) this.firstChunkAt = at;
    this.lastChunkAt = at;
    if (!isOutput) return;
    if (Number.isNaN(this.firstOutputAt)) this.firstOutputAt = at;
    else this.gaps.add(at - this.lastOutputAt);
    this.lastOutputAt = at;
    if (hasText && Number.isNaN(this.firstTextAt)) this.firstTextAt = at;
  }

  /** With `readsAhead`, the pulls were a library's, so quick ones say nothing about the consumer. */
  stop(at: number, readsAhead: boolean = false): StreamFigures {
    const { pulls, startedAt, chunkCount } = this;
    pulls.stop(at);
    const percentiles = this.gaps.percentiles();
    const firstChunkMs = between(startedAt, this.firstChunkAt);
    const durationMs = between(startedAt, this.lastChunkAt);
    const isBound = pulls.isConsumerBound(chunkCount, firstChunkMs ?? 0, durationMs ?? 0, readsAhead);
    return {
      firstChunkMs,
      ttftMs: between(startedAt, this.firstOutputAt),
      firstTextMs: between(startedAt, this.firstTextAt),
      durationMs,
      chunkCount,
      p50Ms: percentiles?.p50,
      p99Ms: percentiles?.p99,
      providerWaitMs: roundToMicrosecond(pulls.waitMs),
      consumerHoldMs: readsAhead ? undefined : roundToMicrosecond(pulls.holdMs),
      consumerBound: isBound || (readsAhead ? undefined : false),
      provider: this.arrivals.stop(at, pulls.holdMs),
    };
  }
}
