import type { Meter } from '@opentelemetry/api';
import type { Instrument } from './instruments.ts';
import type { Labels } from './labels.ts';

export interface Series {
  /** A sample for a histogram, an amount for a sum, or a gauge's value. */
  record(value: number): void;
}

/** Makes each series once. Both back ends differ only in what a series is. */
export abstract class Recorder<S extends Series = Series> {
  protected readonly table = new Map<Instrument, Map<Labels, S>>();

  series(instrument: Instrument, labels: Labels): S {
    let byLabels = this.table.get(instrument);
    if (!byLabels) this.table.set(instrument, (byLabels = new Map()));
    let series = byLabels.get(labels);
    if (!series) byLabels.set(labels, (series = this.create(instrument, labels)));
    return series;
  }

  recordSeconds(instrument: Instrument, labels: Labels, ms: number | undefined): void {
    if (ms !== undefined) this.series(instrument, labels).record(ms / 1000);
  }

  protected abstract create(instrument: Instrument, labels: Labels): S;
}

/** The back end for an app's own SDK: each sample goes through its `Meter`. */
export class MeterRecorder extends Recorder {
  constructor(private readonly meter: Meter) {
    super();
  }

  protected override create({ name, kind, unit, description, buckets }: Instrument, { attributes }: Labels): Series {
    const options = { unit, description };
    if (kind === 'histogram') {
      const advice = { explicitBucketBoundaries: [...buckets] };
      const histogram = this.meter.createHistogram(name, { ...options, advice });
      return { record: (value) => histogram.record(value, attributes) };
    }
    if (kind === 'gauge') {
      const gauge = this.meter.createGauge(name, options);
      return { record: (value) => gauge.record(value, attributes) };
    }
    const sum =
      kind === 'counter' ? this.meter.createCounter(name, options) : this.meter.createUpDownCounter(name, options);
    return { record: (value) => sum.add(value, attributes) };
  }
}
