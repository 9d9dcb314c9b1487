import { between, roundToMicrosecond } from '../support/clock.ts';
import { ArrivalMeter, type Arrival, type ProviderFigures } from './arrival-meter.ts';
import { bottleneckOf, type Bottleneck } from './bottleneck.ts';
import { Gaps } from './gaps.ts';
import { LastOutputs } from './last-outputs.ts';
import type { LoopMeter } from './loop-meter.ts';
import { PullMeter } from './pull-meter.ts';

/** Milliseconds, each absent unless measured. All but `provider` are as the layer that read the chunks felt them. */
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
  readonly localDelayMs: number;
  readonly setUp: SetUp;
  readonly bottleneck: Bottleneck;
  readonly provider: ProviderFigures;
}

/** What came before the response. */
export interface SetUp {
  /** Start to the last try, if there were several. */
  readonly retryMs?: number;
  /** Setting up the last try's connection, if that was new. */
  readonly connectMs?: number;
  readonly headersMs?: number;
  /** The loop's delay, counted as `LoopMeter` does, when the request had gone out. */
  readonly loopDelayWhenSentMs?: number;
  /** From the last try's start until it had gone out, less that delay. */
  readonly unsentMs?: number;
}

/** Longer than an ordinary handshake. Past this, a request was waiting for a queue, a token, a pool or its own body. */
const MAX_ORDINARY_SENDING_MS = 250;

function ifUnusual(sendingMs: number): number {
  return sendingMs > MAX_ORDINARY_SENDING_MS ? sendingMs : 0;
}

/** Times one stream's chunks. It reads no clock: each event brings its own time. */
export class StreamMeter {
  readonly pulls: PullMeter;
  readonly arrivals: ArrivalMeter;
  readonly gaps = new Gaps();
  chunkCount = 0;
  private firstChunkAt = NaN;
  private lastChunkAt = NaN;
  private firstOutputAt = NaN;
  private readonly lastOutputs = new LastOutputs();
  private firstTextAt = NaN;
  private isByPulls = false;
  private isRelayed = false;
  /** From the start to the first try, less the loop's delay. */
  private queuedMs: number | undefined;
  private wasDelayedBeforeOutput = false;

  constructor(
    private readonly startedAt: number,
    private readonly loop: LoopMeter,
    private readonly loopDelayAtStartMs: number = loop.delayAt(startedAt),
  ) {
    this.pulls = new PullMeter(startedAt, loop);
    this.arrivals = new ArrivalMeter(startedAt - loopDelayAtStartMs);
  }

  /** The wait for the provider begins with the request, before any pull. */
  requested(): void {
    this.pulls.pulled(this.startedAt, this.loopDelayAtStartMs);
  }

  /** An adapter has made chunks of its own from the frames that the socket read, or none. */
  wasRelayed(): void {
    this.isRelayed = true;
  }

  /** A try of the request begins, or has gone out. Nothing was due from the provider before. */
  tried(heardAt: number): void {
    this.queuedMs ??= heardAt - (this.startedAt - this.loopDelayAtStartMs);
    this.arrivals.listenFrom(heardAt);
  }

  /** A chunk that was pulled. Where its `arrival` was not seen, the pull stands in for it. */
  received(at: number, isOutput: boolean, hasText: boolean, arrival?: Arrival, choice: number = 0): void {
    this.pulls.received(at, arrival);
    this.arrivals.arrived(arrival ?? this.standIn(at), isOutput, choice);
    this.count(at, isOutput, hasText, choice);
  }

  /** A chunk that was read at the socket. */
  arrived(arrival: Arrival, isOutput: boolean, hasText: boolean, choice: number = 0): void {
    this.arrivals.arrived(arrival, isOutput, choice);
    this.count(arrival.at, isOutput, hasText, choice);
  }

  /** A time on the clock of `Arrival.heardAt`, as far as pulls can tell it. */
  heardAt(at: number): number {
    return at - this.loopDelayAtStartMs - this.pulls.unheardAt(at);
  }

  /** With `readsAhead`, the pulls were a library's or a socket's, so quick ones say nothing about the consumer. */
  stop(at: number, readsAhead: boolean = false, setUp: SetUp = {}, heardAt: number = this.heardAt(at)): StreamFigures {
    const { pulls, startedAt } = this;
    this.arrivals.heard(heardAt);
    pulls.stop(at);
    const percentiles = this.gaps.percentiles();
    const isBound = pulls.isConsumerBound(readsAhead);
    const { loopDelayWhenSentMs = this.loopDelayAtStartMs, connectMs = 0, retryMs = 0, unsentMs = 0 } = setUp;
    const delayBeforeSendingMs = Math.max(0, loopDelayWhenSentMs - this.loopDelayAtStartMs);
    const queuedMs = ifUnusual(this.queuedMs ?? 0);
    const sentAt = startedAt + delayBeforeSendingMs + queuedMs + ifUnusual(unsentMs);
    const provider = this.arrivals.figures(this.wasDelayedBeforeOutput ? undefined : sentAt);
    return {
      firstChunkMs: between(startedAt, this.firstChunkAt),
      ttftMs: between(startedAt, this.firstOutputAt),
      firstTextMs: between(startedAt, this.firstTextAt),
      durationMs: between(startedAt, this.lastChunkAt),
      chunkCount: this.isRelayed ? pulls.chunkCount : this.chunkCount,
      p50Ms: percentiles?.p50,
      p99Ms: percentiles?.p99,
      providerWaitMs: roundToMicrosecond(pulls.waitMs),
      consumerHoldMs: readsAhead ? undefined : roundToMicrosecond(pulls.holdMs),
      consumerBound: isBound || (readsAhead ? undefined : false),
      localDelayMs: roundToMicrosecond(pulls.localDelayMs),
      setUp,
      bottleneck: bottleneckOf(at - startedAt, {
        connect: queuedMs + Math.max(unsentMs, connectMs - delayBeforeSendingMs),
        retries: Math.max(0, retryMs - queuedMs - Math.max(0, delayBeforeSendingMs - connectMs)),
        event_loop: pulls.localDelayMs,
        consumer: pulls.consumersShareMs,
      }),
      provider: isBound && this.isByPulls ? { ...provider, outputSpanMs: undefined } : provider,
    };
  }

  private standIn(at: number): Arrival {
    this.isByPulls = true;
    // Pulls cannot tell whether that delay kept the request from going out.
    this.wasDelayedBeforeOutput ||= !this.arrivals.hasOutput && this.pulls.localDelayMs > 0;
    return { at, heardAt: this.heardAt(at), lateByMs: this.pulls.lateByMs + this.loop.lateByAt(at) };
  }

  private count(at: number, isOutput: boolean, hasText: boolean, choice: number = 0): void {
    if (this.chunkCount++ === 0) this.firstChunkAt = at;
    this.lastChunkAt = at;
    if (!isOutput) return;
    if (Number.isNaN(this.firstOutputAt)) this.firstOutputAt = at;
    const gapMs = this.lastOutputs.gapAt(at, choice);
    if (!Number.isNaN(gapMs)) this.gaps.add(gapMs);
    if (hasText && Number.isNaN(this.firstTextAt)) this.firstTextAt = at;
  }
}
