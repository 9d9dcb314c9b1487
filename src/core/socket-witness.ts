import type { Arrival } from '../meter/arrival-meter.ts';
import { SocketClock } from '../meter/socket-clock.ts';
import type { SetUp } from '../meter/stream-meter.ts';
import { between, now } from '../support/clock.ts';
import { framerFor } from '../wire/framing/framer-for.ts';
import { parseFrame, type Framer, type FrameSink } from '../wire/framing/frames.ts';
import { readProviderHeaders, type HeaderReader } from '../wire/headers.ts';
import type { Call, Refusal, Witness } from './call.ts';
import { INVALID_RESPONSE } from './ending.ts';
import { COMPLETED, DRAINED, stopOfWholeBody, type Closing, type Stop } from './evidence.ts';
import { FrameArrivals } from './frame-arrivals.ts';
import { keepBeating, loop } from './heartbeat.ts';

/** What one HTTP request shows of a call. A call that is tried again gets a new witness for each try. */
export class SocketWitness implements Witness, FrameSink {
  readonly layer = 'socket';
  readonly startedAt = now();
  readonly loopDelayAtStartMs: number;
  /** Absent until the request is known for an LLM call. */
  call?: Call;
  stop?: Stop;
  /** True if its body can be followed, so that pulls need not stand in for arrivals. */
  isFollowing = true;
  private stoppedAt = NaN;
  private readonly clock = new SocketClock(loop);
  private stoppedHeardAt = NaN;
  private connectedAt?: number;
  private loopDelayWhenSentMs?: number;
  private unsentMs?: number;
  private headersAt?: number;
  private contentType = '';
  private isCompressed = false;
  /** One of these two takes the body: the framer if this witness reads the chunks, the other if a client does. */
  private framer?: Framer;
  private frameArrivals?: FrameArrivals;
  private arrival?: Arrival;
  private isEnding = false;
  private hasObject = false;
  private hasLostFrames = false;
  private hasFittingFrame = false;

  constructor() {
    keepBeating();
    this.loopDelayAtStartMs = loop.delayAt(this.startedAt);
  }

  /** False if a client will parse the response whole, so that its bytes tell nothing more. */
  get wantsBody(): boolean {
    const { call } = this;
    return call !== undefined && !call.ending && (call.request.streamed || !call.reader.isAwaited);
  }

  /** True if a response came to its end, so that no further try is due. */
  get wasServed(): boolean {
    return this.stop?.kind === 'drained' || this.stop?.kind === 'known';
  }

  /** True while the request has yet to reach the provider, which so owes nothing. */
  get isUnsent(): boolean {
    return this.loopDelayWhenSentMs === undefined && !this.hasHeaders;
  }

  /** True while a lack of frames proves nothing. */
  get hidesSilence(): boolean {
    return this.isUnsent || this.seemsForeign;
  }

  get hasHeaders(): boolean {
    return this.headersAt !== undefined;
  }

  /** How this try failed, given that another has followed. A redirect is no failure, and an abort was a timeout. */
  get refusal(): Refusal | undefined {
    const { stop, stoppedAt: at } = this;
    if (stop?.kind === 'interrupted')
      return this.hasHeaders ? undefined : { at, status: undefined, errorType: 'timeout' };
    const { status, type } = (stop?.kind === 'threw' && stop.ending.failure) || {};
    if (type === undefined || (status !== undefined && status < 400)) return undefined;
    return { at, status, errorType: status === undefined ? type : undefined };
  }

  get closing(): Closing | undefined {
    return this.frameArrivals?.closing();
  }

  /** True if the request's format was a guess, and what has come of the body is not in it. */
  private get seemsForeign(): boolean {
    return this.call?.request.fitsFrame !== undefined && this.framer !== undefined && !this.hasFittingFrame;
  }

  joined(call: Call): void {
    this.call = call;
    call.tried(this, this.startedAt - this.loopDelayAtStartMs);
  }

  connected(at: number): void {
    this.connectedAt = Math.max(at, this.startedAt);
  }

  sent(at: number): void {
    this.loopDelayWhenSentMs = loop.delayAt(at);
    if (this.hasHeaders) return;
    this.unsentMs = at - this.startedAt - (this.loopDelayWhenSentMs - this.loopDelayAtStartMs);
    this.call?.sent(this, this.clock.heardAt(at));
  }

  headersCame(header: HeaderReader, at: number): void {
    this.headersAt = at;
    this.contentType = header('content-type')?.toLowerCase() ?? '';
    this.isCompressed = header('content-encoding') !== undefined;
    this.call?.headersCame(this, readProviderHeaders(header));
  }

  /** Bytes of a successful response, decompressed. */
  read(bytes: Buffer, at: number): void {
    const { call, clock } = this;
    if (!call || call.ending || this.stop) return;
    // Decompression and a resumed socket both let bytes overtake a client that is waiting.
    const isSettled = !this.isCompressed && !clock.wasPaused && !call.response.isHeld;
    this.resumed(at);
    const arrival = clock.read(at);
    if (call.reader === this) this.feed(bytes, arrival);
    else (this.frameArrivals ??= new FrameArrivals(this.contentType)).add(bytes, arrival, isSettled);
  }

  /** The body cannot be decompressed, or not any further. */
  unreadable(): void {
    this.hasLostFrames = true;
    this.isFollowing = this.call?.reader === this;
    if (!this.call?.response.reading.finished) this.call?.hidden(this);
  }

  /** The body is not what its encoding says. Whatever followed a finish does not undo that. */
  corrupted(at: number): void {
    const { call } = this;
    if (call?.reader === this && !call.response.reading.finished)
      this.stopped({ kind: 'known', ending: INVALID_RESPONSE }, at);
    else this.unreadable();
  }

  paused(at: number): void {
    if (this.clock.isPaused || this.stop) return;
    this.clock.paused(at);
    this.call?.backpressure(this, true, at);
  }

  resumed(at: number): void {
    if (!this.clock.isPaused) return;
    this.clock.resumed(at);
    if (!this.stop) this.call?.backpressure(this, false, at);
  }

  bodyEnded(at: number): void {
    this.isEnding = true;
    if (!this.stop) this.framer?.end();
    this.stopped(this.stopAtEnd(), at);
  }

  /** With `awaitsResend`, the client may try again, and whoever follows that concludes the call. */
  stopped(stop: Stop, at: number, awaitsResend: boolean = false): void {
    if (this.stop) return;
    if (this.seemsForeign) this.call!.hidden(this);
    this.stop = stop;
    this.stoppedAt = at;
    this.stoppedHeardAt = this.clock.heardAt(at);
    if (!awaitsResend) this.settle();
  }

  /** An error's body says more than its status did. */
  explained(stop: Stop): void {
    this.stop = stop;
  }

  /** Ends the call as this try ended, unless an adapter above it has yet to say how that went on. */
  settle(): void {
    if (!this.call?.awaitsRelay) this.conclude();
  }

  conclude(): void {
    if (!this.stop) return;
    this.framer = undefined;
    this.call?.stopped(this, this.stop, this.stoppedAt);
  }

  /** Reads the chunks from here on, and those that have come already. */
  takeOver(): void {
    const { stop } = this;
    this.stop = undefined;
    for (const { bytes, arrival } of this.frameArrivals?.takeReads() ?? []) if (!this.stop) this.feed(bytes, arrival);
    this.frameArrivals = undefined;
    if (stop && this.isEnding) this.bodyEnded(this.stoppedAt);
    else if (stop) this.stopped(stop, this.stoppedAt);
  }

  /** When the chunk that a client has just yielded had arrived. */
  nextArrival(): Arrival | undefined {
    return this.isFollowing ? this.frameArrivals?.next() : undefined;
  }

  /** When frames came that a client never yielded, by `Arrival.heardAt`. */
  unpulledHeardAts(): number[] {
    return this.frameArrivals?.rest().map(({ heardAt }) => heardAt) ?? [];
  }

  /** The latest read, by `Arrival.heardAt`. */
  get lastHeardAt(): number | undefined {
    return this.frameArrivals?.latest?.heardAt;
  }

  /** Up to when the provider could have been heard. */
  heardAt(at: number): number {
    return this.stop ? this.stoppedHeardAt : this.clock.heardAt(at);
  }

  setUp(callStartedAt: number, isRetry: boolean): SetUp {
    const { startedAt, headersAt = NaN, loopDelayWhenSentMs } = this;
    return {
      retryMs: isRetry ? between(callStartedAt, startedAt) : undefined,
      connectMs: between(startedAt, this.connectedAt ?? (this.isUnsent ? this.stoppedAt : NaN)),
      headersMs: between(callStartedAt, headersAt),
      loopDelayWhenSentMs,
      unsentMs: this.unsentMs,
    };
  }

  frame(payload: unknown): void {
    const chunk = parseFrame(payload);
    // What is left of a frame that was cut off is no chunk.
    if (this.stop || (chunk === undefined && this.isEnding)) return;
    this.hasFittingFrame ||= this.call!.request.fitsFrame?.(chunk) ?? true;
    this.hasObject ||= typeof chunk === 'object' && chunk !== null;
    this.call!.arrived(this, chunk, this.arrival!);
  }

  done(): void {
    this.stopped(COMPLETED, this.arrival!.at);
  }

  lost(): void {
    this.hasLostFrames = true;
  }

  private feed(bytes: Buffer, arrival: Arrival): void {
    this.arrival = arrival;
    (this.framer ??= framerFor(this.contentType, this.call!.request.streamed, bytes, this)).feed(bytes);
  }

  private stopAtEnd(): Stop {
    if (this.hasLostFrames || this.seemsForeign) return COMPLETED;
    if (this.call?.request.streamed) return DRAINED;
    return stopOfWholeBody(this.hasObject);
  }
}
