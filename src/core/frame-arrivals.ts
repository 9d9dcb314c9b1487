import type { Arrival } from '../meter/arrival-meter.ts';
import { framerFor } from '../wire/framing/framer-for.ts';
import { parseFrame, type Framer, type FrameSink } from '../wire/framing/frames.ts';
import { fields } from '../wire/json.ts';
import type { Closing } from './evidence.ts';

/** Reads that came this close together need not be told apart. */
const SAME_MOMENT_MS = 1;
const MAX_HELD_READ_BYTES = 1024 * 1024;

interface Read {
  readonly bytes: Buffer;
  readonly arrival: Arrival;
}

/**
 * Tells when each chunk that a client yields had arrived, without parsing it again.
 * While the consumer keeps up, that is the latest read. Only once it falls behind are frames counted.
 */
export class FrameArrivals implements FrameSink {
  latest?: Arrival;
  private lastPayload?: unknown;
  private framer?: Framer;
  private reads: Read[] = [];
  private heldBytes = 0;
  /** The arrivals of frames that have been counted and not yet yielded, from `head` on. */
  private counted: Arrival[] = [];
  private head = 0;
  /** Chunks that were yielded from `reads` before those were counted. */
  private yieldedAhead = 0;
  private feeding?: Arrival;
  private hasYieldedSinceRead = false;
  private isDone = false;

  constructor(private readonly contentType: string) {}

  /** `isSettled` says that the consumer is waiting, and that no earlier read can still be on its way to the client. */
  add(bytes: Buffer, arrival: Arrival, isSettled: boolean): void {
    if (isSettled && this.hasYieldedSinceRead) this.forgetReads();
    this.hasYieldedSinceRead = false;
    this.latest = arrival;
    this.reads.push({ bytes, arrival });
    this.heldBytes += bytes.length;
    if (this.heldBytes > MAX_HELD_READ_BYTES) this.countFrames();
  }

  /** The arrival of the chunk that the client has just yielded. */
  next(): Arrival | undefined {
    this.hasYieldedSinceRead = true;
    const first = this.reads[0]?.arrival;
    if (this.head === this.counted.length && first) {
      if (this.latest!.at - first.at < SAME_MOMENT_MS) return (this.yieldedAhead++, first);
      this.countFrames();
    }
    return this.head < this.counted.length ? this.counted[this.head++] : this.latest;
  }

  /** The arrivals of the frames that the client never yielded. */
  rest(): Arrival[] {
    if (this.reads.length > 1 || this.yieldedAhead === 0) this.countFrames();
    return this.counted.slice(this.head);
  }

  /** How the body closed: clients hide a `[DONE]`, and some drop an error frame. */
  closing(): Closing {
    this.countFrames();
    this.framer?.end();
    return { isDone: this.isDone, error: fields(parseFrame(this.lastPayload)).error };
  }

  /** Hands back the reads of a body that the client will not parse after all. */
  takeReads(): readonly Read[] {
    return this.reads.splice(0);
  }

  frame(payload: unknown): void {
    this.lastPayload = payload;
    if (this.yieldedAhead > 0) this.yieldedAhead--;
    else if (this.feeding) this.counted.push(this.feeding);
  }

  done(): void {
    this.isDone = true;
  }

  lost(): void {}

  private countFrames(): void {
    this.counted = this.counted.slice(this.head);
    this.head = 0;
    for (const { bytes, arrival } of this.reads) {
      this.feeding = arrival;
      this.framerFor(bytes).feed(bytes);
    }
    this.reads.length = this.heldBytes = this.yieldedAhead = 0;
  }

  /** All frames so far have been yielded. The framer still needs the start of one that has not come whole. */
  private forgetReads(): void {
    this.feeding = undefined;
    for (const { bytes } of this.reads) {
      const framer = this.framerFor(bytes);
      if (!framer.canSkip?.(bytes)) framer.feed(bytes);
    }
    this.reads.length = this.counted.length = this.head = this.heldBytes = this.yieldedAhead = 0;
  }

  private framerFor(bytes: Buffer): Framer {
    return (this.framer ??= framerFor(this.contentType, true, bytes, this));
  }
}
