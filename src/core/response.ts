import type { Context } from '@opentelemetry/api';
import { Preview } from '../capture/content.ts';
import type { ContentPolicy } from '../capture/policy.ts';
import type { Arrival } from '../meter/arrival-meter.ts';
import type { ReadonlyGaps } from '../meter/gaps.ts';
import { PaceMeter } from '../meter/pace-meter.ts';
import { StreamMeter, type SetUp, type StreamFigures } from '../meter/stream-meter.ts';
import { Reading } from '../wire/reading.ts';
import type { Wire } from '../wire/wire.ts';
import { ABANDONED, type Ending } from './ending.ts';
import { endingOfErrorFrame, endingOfSignal } from './error-endings.ts';
import type { Evidence } from './evidence.ts';
import { loop } from './heartbeat.ts';
import type { SocketWitness } from './socket-witness.ts';

/** What a response comes from. */
export interface Source {
  readonly wire: Wire;
  readonly streamed: boolean;
  /** The app's abort signal. */
  readonly signal?: AbortSignal;
  /** True if an abort that did not come through `signal` is the client's own timeout. */
  readonly abortsOnTimeout?: boolean;
  /** True if a library's buffers lie between us and the consumer, whose pace we then see only once they are full. */
  readonly readsAhead?: boolean;
}

/** Is told what passes through an iterator, and when. It can change none of it. */
export interface Watcher {
  /** If set after `pulled`, it is active while the source works on that pull. */
  readonly sourceContext?: Context;
  pulled(at: number): void;
  received(chunk: unknown, at: number): void;
  drained(at: number): void;
  failed(error: unknown, at: number): void;
  /** The consumer called `return()`, or `throw()` with `thrown`. */
  closed(at: number, thrown?: unknown): void;
}

const MAX_FIRST_TEXT_CHARS = 12;

/** One response as one layer reads it: what its chunks hold, and when they came. */
export class ResponseRecord {
  readonly reading = new Reading();
  charCount = 0;
  hasOutput = false;
  /** The first chunk's text, by which the stream can be recognised. It is never exported. */
  firstText = '';
  chunkAt: number;
  /** When the current chunk reached the socket, if that was seen. */
  arrivedAt = NaN;
  figures?: StreamFigures;
  preview?: string;
  private meter: StreamMeter | undefined;
  private pace?: PaceMeter;
  private readsAhead: boolean;
  private readonly previewBuffer: Preview | undefined;

  constructor(
    readonly source: Source,
    policy: ContentPolicy,
    at: number,
    loopDelayAtStartMs?: number,
  ) {
    this.chunkAt = at;
    this.readsAhead = source.readsAhead === true;
    this.meter = source.streamed ? new StreamMeter(at, loop, loopDelayAtStartMs) : undefined;
    this.previewBuffer = Preview.under(policy);
  }

  get silenceMs(): number {
    return this.meter?.arrivals.silenceMs ?? 0;
  }

  get chunkIndex(): number {
    return (this.meter?.chunkCount ?? 0) - 1;
  }

  get gaps(): ReadonlyGaps | undefined {
    return this.meter?.gaps;
  }

  get gapSamples(): readonly number[] {
    return this.meter?.arrivals.gapSamples ?? [];
  }

  /** True if it is a stream and nobody is waiting for its next chunk. */
  get isHeld(): boolean {
    return this.meter?.pulls.isWaiting === false;
  }

  /** Whether the current chunk has text for the app's user. */
  get hasAnswerText(): boolean {
    return this.reading.hasAnswerBegun && this.reading.text !== '';
  }

  /** The provider's pace: by its own timings, else by arrival. */
  get tokensPerSecond(): number | undefined {
    const { usage, billing, serverTimes, hasSeveralChoices } = this.reading;
    const { generatedTokens = 0, generationMs } = serverTimes ?? {};
    if (generationMs) return generatedTokens > 0 ? (generatedTokens * 1000) / generationMs : undefined;
    // With several choices or server-side tools, the token count covers more than the output that was timed.
    const isMixed = hasSeveralChoices || billing.legs || billing.webSearches + billing.fileSearches > 0;
    if (isMixed || !usage?.output || !this.figures?.provider.outputSpanMs) return undefined;
    return this.pace?.rate(usage.output, usage.reasoning, this.reading.hasSealedReasoning);
  }

  clearGapSamples(): void {
    this.meter?.arrivals.clearGapSamples();
  }

  requested(): void {
    this.meter?.requested();
  }

  pulled(at: number): void {
    this.meter?.pulls.pulled(at);
  }

  /** The source has answered without a chunk, as when a stream opens. */
  released(at: number, isConsumersTurn?: boolean): void {
    this.chunkAt = at;
    this.meter?.pulls.released(at, isConsumersTurn);
  }

  /** For a stream whose chunks we cannot see, or whose figures have been published. */
  dropMeter(): void {
    this.meter = undefined;
  }

  /** From here on the socket reads the chunks, and the consumer is not seen. */
  loseConsumer(at: number): void {
    this.readsAhead = true;
    if (this.isHeld) this.pulled(at);
  }

  /** A chunk that was pulled. `twin` has just read the same one, which is then not read again. */
  add(chunk: unknown, at: number, arrival?: Arrival, twin?: Reading): void {
    const { reading } = this;
    this.read(chunk, at, arrival, twin);
    this.meter?.received(at, reading.isOutput, this.hasAnswerText, arrival, reading.outputChoice);
  }

  /** A chunk that was read at the socket. */
  addArrived(chunk: unknown, arrival: Arrival): void {
    const { reading } = this;
    this.read(chunk, arrival.at, arrival, undefined);
    this.meter?.arrived(arrival, reading.isOutput, this.hasAnswerText, reading.outputChoice);
  }

  /** All that an adapter has passed on, if anything, was of this stream. */
  wasRelayed(): void {
    this.meter?.wasRelayed();
  }

  /** An adapter has passed on something of what the socket has read. */
  relayed(at: number): void {
    this.meter?.pulls.received(at);
  }

  /** For an operation, whose chunk came from this arrival at its call's socket. */
  arrivedWith(call: ResponseRecord): void {
    this.arrivedAt = call.arrivedAt;
  }

  tried(heardAt: number): void {
    this.meter?.tried(heardAt);
  }

  /** Brings `silenceMs` up to date. Frames that wait for the consumer have ended a silence too. */
  measureSilence(at: number, socket: SocketWitness | undefined): void {
    const { meter } = this;
    if (!meter) return;
    const heardAt = socket?.isFollowing ? socket.heardAt(at) : meter.heardAt(at);
    meter.arrivals.stillSilent(heardAt, socket?.stop ? heardAt : this.isHeld ? socket?.lastHeardAt : undefined);
  }

  takeStall(minMs: number): boolean {
    return minMs > 0 && this.meter?.arrivals.takeStall(minMs) === true;
  }

  evidence(clientSignal?: AbortSignal): Evidence {
    const { reading, source } = this;
    return {
      errorFrame: reading.error ? endingOfErrorFrame(reading.error) : undefined,
      hasFinished: reading.finished,
      hasFinishedAllSeen: reading.hasFinishedAllSeen,
      expectsFinish: source.wire.announcesFinish,
      abort: endingOfSignal(source.signal),
      clientAbort: endingOfSignal(clientSignal),
      abortsOnTimeout: source.abortsOnTimeout,
    };
  }

  /** Abandoned work is found late, and so is dated at its last activity. */
  endTimeFor(ending: Ending, at: number): number {
    return ending === ABANDONED ? Math.max(this.meter?.pulls.lastActivityAt ?? 0, this.chunkAt) : at;
  }

  close(at: number, setUp?: SetUp, socket?: SocketWitness): void {
    const { meter } = this;
    const followed = socket?.isFollowing ? socket : undefined;
    if (meter && followed) for (const heardAt of followed.unpulledHeardAts()) meter.arrivals.heard(heardAt);
    this.figures = meter?.stop(at, this.readsAhead, setUp, followed?.heardAt(at));
    this.preview = this.previewBuffer?.release();
  }

  private timeOutput(at: number): void {
    const { text, reasoning, toolChars, hasAnswerBegun } = this.reading;
    const isReasoning = reasoning !== '' || (!hasAnswerBegun && text.trim() !== '');
    const chars = this.source.wire.cumulative ? 0 : text.length + reasoning.length + Math.max(0, toolChars);
    (this.pace ??= new PaceMeter()).output(at, chars, toolChars >= 0 ? 'tool' : isReasoning ? 'reasoning' : 'text');
  }

  private read(chunk: unknown, at: number, arrival: Arrival | undefined, twin: Reading | undefined): void {
    const { reading, source } = this;
    reading.beginChunk();
    if (twin) reading.mirror(twin);
    else source.wire.read(chunk, reading);
    if (this.charCount === 0) this.firstText = reading.text.slice(0, MAX_FIRST_TEXT_CHARS);
    this.charCount += reading.text.length;
    this.hasOutput ||= reading.isOutput;
    this.chunkAt = at;
    if (arrival) this.arrivedAt = arrival.at;
    if (reading.isOutput && this.meter && !twin) this.timeOutput(arrival?.at ?? at);
    this.previewBuffer?.add(reading.firstChoiceText, source.wire.cumulative === true);
  }
}
