// The back end for our own SDK: samples are counted into buckets, and readers take the counts in bulk.
import { INSTRUMENTS, type Instrument } from '../../semconv/instruments.ts';
import type { Labels } from '../../semconv/labels.ts';
import { Recorder, type Series } from '../../semconv/recorder.ts';

/** Running totals. For a sum, only `sum` matters, and for a gauge only `last`. */
export class Counts implements Series {
  readonly startedAtMs = Date.now();
  readonly buckets: number[];
  count = 0;
  sum = 0;
  last = 0;
  min = Infinity;
  max = -Infinity;

  constructor(private readonly bounds: readonly number[]) {
    this.buckets = Array.from({ length: bounds.length + 1 }, () => 0);
  }

  record(value: number, _threadId?: number): void {
    const { bounds } = this;
    let bucket = 0;
    while (bucket < bounds.length && value > bounds[bucket]!) bucket++;
    this.buckets[bucket]!++;
    this.count++;
    this.sum += value;
    this.last = value;
    if (value < this.min) this.min = value;
    if (value > this.max) this.max = value;
  }
}

/** A gauge of the largest value that any thread has now. */
class LargestOfThreads extends Counts {
  private readonly byThread = new Map<number, number>();

  override record(value: number, threadId = 0): void {
    if (value > 0) this.byThread.set(threadId, value);
    else this.byThread.delete(threadId);
    super.record(Math.max(0, ...this.byThread.values()));
  }
}

export class MetricCounts extends Recorder<Counts> {
  get all(): ReadonlyMap<Instrument, ReadonlyMap<Labels, Counts>> {
    return this.table;
  }

  /** Grows with every sample, so a reader can tell whether there is anything new. */
  get sampleCount(): number {
    let total = 0;
    for (const byLabels of this.table.values()) for (const counts of byLabels.values()) total += counts.count;
    return total;
  }

  protected override create(instrument: Instrument): Counts {
    return new (instrument === INSTRUMENTS.longestSilence ? LargestOfThreads : Counts)(instrument.buckets);
  }
}
