import type { Context, Span } from '@opentelemetry/api';
import type { CapturePolicy } from '../capture/policy.ts';
import { StreamMeter, type StreamFigures } from '../meter/stream-meter.ts';
import type { Watcher } from '../instrumentation/tap.ts';
import { now } from '../support/clock.ts';
import { Reading } from '../wire/reading.ts';
import type { Wire } from '../wire/wire.ts';
import { Preview } from '../capture/content.ts';
import {
  ABANDONED,
  CONSUMER_CLOSED,
  endingOfError,
  endingOfSignal,
  FINISHED,
  INVALID_RESPONSE,
  SIGNALLED,
  TIMED_OUT,
  TRUNCATED,
  type Ending,
} from './ending.ts';
import { announce } from './host.ts';
import { trackEnded, type OpenWork } from './open-work.ts';
import type { Operation } from './operation.ts';
import type { Origin } from './scope.ts';

/** What a response comes from. */
export interface Source {
  readonly wire: Wire;
  readonly streamed: boolean;
  /** The app's abort signal. */
  readonly signal?: AbortSignal | undefined;
  /** True if an abort that did not come through `signal` is the client's own timeout. */
  readonly abortsOnTimeout?: boolean;
  /** True if a library's buffers lie between us and the consumer, whose pace we then see only once they are full. */
  readonly readsAhead?: boolean | undefined;
}

/** What operations and provider calls share: one response, metered as it passes and ended exactly once. */
export abstract class Activity implements Watcher, OpenWork {
  abstract readonly operation: Operation;
  readonly origin: Origin;
  readonly policy: CapturePolicy;
  /** What work under this activity runs in. The span listener adds its span. */
  context: Context;
  span: Span | undefined = undefined;
  sourceContext: Context | undefined = undefined;
  /** A signal that the client aborts when the app asks it to, but also after any error. */
  clientSignal: AbortSignal | undefined = undefined;

  source!: Source;
  startedAt = 0;
  reading!: Reading;
  meter: StreamMeter | undefined = undefined;
  charCount = 0;
  /** When the current chunk came. */
  chunkAt = 0;

  ending: Ending | undefined = undefined;
  endedAt = 0;
  figures: StreamFigures | undefined = undefined;
  preview: string | undefined = undefined;

  /** Whether this is where the consumer gets its chunks, and the policy captures them. */
  protected reportsChunks = false;
  private previewBuffer: Preview | undefined = undefined;

  constructor(origin: Origin, policy: CapturePolicy) {
    this.origin = origin;
    this.policy = policy;
    this.context = origin.context;
  }

  get latencyMs(): number {
    return this.endedAt - this.startedAt;
  }

  pulled(at: number): void {
    if (!this.ending) this.meter?.pulled(at);
  }

  /** A pull, unless one is under way: a request counts as the first. */
  awaited(at: number): void {
    if (!this.meter?.isWaiting) this.pulled(at);
  }

  /** For a stream that we cannot see, as when the app takes the raw response. */
  dropMeter(): void {
    if (!this.ending) this.meter = undefined;
  }

  received(chunk: unknown, at: number): void {
    if (this.ending) return;
    const { reading } = this;
    reading.beginChunk();
    this.read(chunk);
    this.charCount += reading.text.length;
    this.chunkAt = at;
    this.meter?.received(at, reading.isOutput, reading.text !== '');
    this.previewBuffer?.add(reading.firstChoiceText, this.source.wire.cumulative === true);
    if (this.reportsChunks) announce('chunkDelivered', this);
  }

  /** A response that came whole. */
  responded(body: unknown, at: number): void {
    this.received(body, at);
    // Such as a gateway's login page, sent with status 200.
    if (this.source.wire.announcesFinish && (typeof body !== 'object' || body === null))
      return this.end(INVALID_RESPONSE, at);
    this.end(this.reading.error ? endingOfError(this.reading.error) : FINISHED, at);
  }

  drained(at: number): void {
    if (!this.reading.finished && !this.abortEnding()) this.reading.finished = this.reading.hasFinishedAllSeen;
    this.end(this.evidentEnding() ?? (this.source.wire.announcesFinish ? TRUNCATED : FINISHED), at);
  }

  failed(error: unknown, at: number): void {
    const thrown = endingOfError(error);
    const ending =
      endingOfSignal(this.source.signal) ?? (thrown === SIGNALLED && this.source.abortsOnTimeout ? TIMED_OUT : thrown);
    this.end(ending.termination === 'aborted' && this.reading.finished ? FINISHED : ending, at);
  }

  closed(at: number, thrown?: unknown): void {
    this.interrupt(thrown && endingOfError(thrown) === SIGNALLED ? SIGNALLED : CONSUMER_CLOSED, at);
  }

  /** Ends from outside. What the stream itself has shown comes before the given ending. */
  interrupt(ending: Ending, at: number = now()): void {
    if (this.ending) return;
    const lastActivityAt = this.meter?.lastActivityAt ?? this.chunkAt;
    this.end(this.evidentEnding() ?? ending, ending === ABANDONED ? lastActivityAt : at);
  }

  endIfAborted(): void {
    if (this.meter && !this.meter.isWaiting && this.abortEnding()) this.interrupt(ABANDONED);
  }

  end(ending: Ending, at: number): void {
    if (this.ending) return;
    this.ending = ending;
    this.endedAt = at;
    this.figures = this.meter?.stop(at, this.source.readsAhead);
    this.preview = this.previewBuffer?.release();
    trackEnded(this);
    this.conclude();
  }

  /** Starts measuring a response, or starts again when a better source takes over. */
  protected begin(source: Source, at: number): void {
    this.source = source;
    this.startedAt = this.chunkAt = at;
    this.charCount = 0;
    this.reading = new Reading();
    this.meter = source.streamed ? new StreamMeter(at) : undefined;
    this.previewBuffer = Preview.under(this.policy);
  }

  protected abstract read(chunk: unknown): void;

  /** Runs once, when the ending and the figures are set. */
  protected abstract conclude(): void;

  private evidentEnding(): Ending | undefined {
    const { error, finished } = this.reading;
    if (error) return endingOfError(error);
    return finished ? FINISHED : this.abortEnding();
  }

  private abortEnding(): Ending | undefined {
    return endingOfSignal(this.source.signal) ?? endingOfSignal(this.clientSignal);
  }
}
