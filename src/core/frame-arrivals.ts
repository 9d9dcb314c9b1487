import type { Arrival } from '../meter/arrival-meter.ts';
import { framerFor } from '../wire/framing/framer-for.ts';
import { parseFrame, type Framer, type FrameSink } from '../wire/framing/frames.ts';
import { endsWithBlankLine } from '../wire/framing/server-sent-events.ts';
import { fields } from '../wire/json.ts';
import type { Closing } from './evidence.ts';

/** Reads that came this close together need not be told apart. */
const SAME_MOMENT_MS = 1;
const MAX_HELD_READ_BYTES = 1024 * 1024;

interface Read {
  readonly bytes: Buffer;
  readonly arrival: Arrival;
  /** True if it is known to hold whole frames only, so that the framer can do without it. */
  readonly isWhole: boolean;
}

/**
 * Tells when each chunk that a client yields had arrived, without parsing it again.
 * While the consumer keeps up, that is the latest read. Only once it falls behind are frames counted.
 */
export class FrameArrivals implements FrameSink {
  latest?: Arrival;
  private readonly isEventStream: boolean;
  private isBetweenFrames = true;
  private lastPayload?: unknown;
  private framer?: Framer;
  /** The reads that are not counted yet. There is mostly one, which then needs no list. */
  private firstRead?: Read;
  private laterReads?: Read[];
  private heldBytes = 0;
  /** The arrivals of frames that have been counted and not yet yielded, from `head` on. */
  private counted?: Arrival[];
  private head = 0;
  /** Chunks that the client yielded before their frames were counted. */
  private yieldedAhead = 0;
  private feeding?: Arrival;
  private hasYieldedSinceRead = false;
  private isDone = false;

  constructor(private readonly contentType: string) {
    this.isEventStream = contentType.includes('event-stream');
  }

  /** `isSettled` says that the consumer is waiting, and that no earlier read can still be on its way to the client. */
  add(bytes: Buffer, arrival: Arrival, isSettled: boolean): void {
    if (isSettled && this.hasYieldedSinceRead) this.forgetReads();
    this.hasYieldedSinceRead = false;
    this.latest = arrival;
    const endsFrame = this.isEventStream && endsWithBlankLine(bytes);
    const read = { bytes, arrival, isWhole: this.isBetweenFrames && endsFrame };
    this.isBetweenFrames = endsFrame;
    if (this.firstRead) (this.laterReads ??= []).push(read);
    else this.firstRead = read;
    this.heldBytes += bytes.length;
    if (this.heldBytes > MAX_HELD_READ_BYTES) this.countFrames();
  }

  /** The arrival of the chunk that the client has just yielded. */
  next(): Arrival | undefined {
    this.hasYieldedSinceRead = true;
    const first = this.firstRead?.arrival;
    if (this.head === (this.counted?.length ?? 0) && first) {
      if (this.latest!.at - first.at < SAME_MOMENT_MS) return (this.yieldedAhead++, first);
      this.countFrames();
    }
    return this.counted && this.head < this.counted.length ? this.counted[this.head++] : this.latest;
  }

  /** The arrivals of the frames that the client never yielded. */
  rest(): Arrival[] {
    if (this.laterReads || this.yieldedAhead === 0) this.countFrames();
    return this.counted?.slice(this.head) ?? [];
  }

  /** How the body closed: clients hide a `[DONE]`, and some drop an error frame. */
  closing(): Closing {
    this.countFrames();
    this.framer?.end();
    return { isDone: this.isDone, error: fields(parseFrame(this.lastPayload)).error };
  }

  /** Hands back the reads of a body that the client will not parse after all. */
  takeReads(): readonly Read[] {
    const reads = this.firstRead ? [this.firstRead, ...(this.laterReads ?? [])] : [];
    this.firstRead = this.laterReads = undefined;
    return reads;
  }

  frame(payload: unknown): void {
    this.lastPayload = payload;
    if (this.yieldedAhead > 0) this.yieldedAhead--;
    else if (this.feeding) this.counted!.push(this.feeding);
  }

  done(): void {
    this.isDone = true;
  }

  lost(): void {}

  private countFrames(): void {
    this.counted = this.counted?.slice(this.head) ?? [];
    this.head = 0;
    for (const { bytes, arrival } of this.takeReads()) {
      this.feeding = arrival;
      this.framerFor(bytes).feed(bytes);
    }
    this.heldBytes = this.yieldedAhead = 0;
  }

  /** All frames so far have been yielded. The framer still needs the start of one that has not come whole. */
  private forgetReads(): void {
    this.feeding = undefined;
    if (this.laterReads || this.firstRead?.isWhole === false)
      for (const { bytes, isWhole } of this.takeReads()) if (!isWhole) this.framerFor(bytes).feed(bytes);
    this.firstRead = this.counted = undefined;
    this.head = this.heldBytes = this.yieldedAhead = 0;
  }

  private framerFor(bytes: Buffer): Framer {
    return (this.framer ??= framerFor(this.contentType, true, bytes, this));
  }
}
