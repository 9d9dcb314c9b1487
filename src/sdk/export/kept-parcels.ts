import { MAX_QUEUED_BYTES, type Parcel } from './sender-protocol.ts';

/** Parcels that wait for a sender thread, within the limits of its queues. The oldest are dropped first. */
export class KeptParcels {
  private readonly parcels: Parcel[] = [];
  private readonly bytes = { traces: 0, metrics: 0, logs: 0 };
  private spans = 0;

  constructor(
    private readonly maxSpans: number,
    private readonly dropped: (spanCount: number) => void,
  ) {}

  get isEmpty(): boolean {
    return this.parcels.length === 0;
  }

  add(parcel: Parcel): void {
    const { signal } = parcel;
    const maxSpans = signal === 'traces' ? this.maxSpans : Infinity;
    this.parcels.push(parcel);
    this.count(parcel, 1);
    while (this.bytes[signal] > MAX_QUEUED_BYTES[signal] || this.spans > maxSpans) {
      const oldest = this.parcels.findIndex((other) => other.signal === signal);
      // As in the thread's queue, a lone parcel gets its try whatever its size.
      if (this.parcels[oldest] === parcel) return;
      const [gone] = this.parcels.splice(oldest, 1) as [Parcel];
      this.count(gone, -1);
      this.dropped(gone.spanCount);
    }
  }

  takeAll(): Parcel[] {
    for (const parcel of this.parcels) this.count(parcel, -1);
    return this.parcels.splice(0);
  }

  private count({ signal, body, spanCount }: Parcel, sign: 1 | -1): void {
    this.bytes[signal] += sign * body.length;
    this.spans += sign * spanCount;
  }
}
