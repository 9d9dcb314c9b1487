import type { Context } from '@opentelemetry/api';
import { Preview } from '../capture/content.ts';
import type { ContentPolicy } from '../capture/policy.ts';
import type { ReadonlyGaps } from '../meter/gaps.ts';
import { StreamMeter, type StreamFigures } from '../meter/stream-meter.ts';
import { Reading } from '../wire/reading.ts';
import type { Wire } from '../wire/wire.ts';
import { ABANDONED, type Ending } from './ending.ts';
import { endingOfError, endingOfSignal } from './error-endings.ts';
import type { Evidence } from './evidence.ts';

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

/** One response as one layer reads it: what its chunks hold, and when they came. */
export class ResponseRecord {
  readonly reading = new Reading();
  charCount = 0;
  chunkAt: number;
  figures?: StreamFigures;
  preview?: string;
  private meter: StreamMeter | undefined;
  private readonly previewBuffer: Preview | undefined;

  constructor(
    readonly source: Source,
    policy: ContentPolicy,
    at: number,
  ) {
    this.chunkAt = at;
    this.meter = source.streamed ? new StreamMeter(at) : undefined;
    this.previewBuffer = Preview.under(policy);
  }

  get chunkIndex(): number {
    return (this.meter?.chunkCount ?? 0) - 1;
  }

  get gaps(): ReadonlyGaps | undefined {
    return this.meter?.gaps;
  }

  get gapSamples(): number[] {
    return this.meter?.arrivals.gapSamples ?? [];
  }

  /** True if it is a stream and nobody is waiting for its next chunk. */
  get isHeld(): boolean {
    return this.meter?.pulls.isWaiting === false;
  }

  pulled(at: number): void {
    this.meter?.pulls.pulled(at);
  }

  /** The source has answered without a chunk, as when a stream opens. */
  released(at: number): void {
    this.chunkAt = at;
    this.meter?.pulls.released(at);
  }

  /** For a stream whose chunks we cannot see, as when the app takes the raw response. */
  dropMeter(): void {
    this.meter = undefined;
  }

  /** `twin` has just read the same chunk, which is then not read again. */
  add(chunk: unknown, at: number, twin?: Reading): void {
    const { reading, source } = this;
    reading.beginChunk();
    if (twin) reading.mirror(twin);
    else source.wire.read(chunk, reading);
    this.charCount += reading.text.length;
    this.chunkAt = at;
    this.meter?.received(at, reading.isOutput, reading.text !== '');
    this.previewBuffer?.add(reading.firstChoiceText, source.wire.cumulative === true);
  }

  evidence(clientSignal?: AbortSignal): Evidence {
    const { reading, source } = this;
    return {
      errorFrame: reading.error ? endingOfError(reading.error) : undefined,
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
    return ending === ABANDONED ? (this.meter?.pulls.lastActivityAt ?? this.chunkAt) : at;
  }

  close(at: number): void {
    this.figures = this.meter?.stop(at, this.source.readsAhead);
    this.preview = this.previewBuffer?.release();
  }
}
