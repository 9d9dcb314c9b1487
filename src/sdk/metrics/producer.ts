import { ValueType } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import type { Resource } from '@opentelemetry/resources';
import { AggregationTemporality, DataPointType, InstrumentType } from '@opentelemetry/sdk-metrics';
import type { Instrument } from '../../semconv/instruments.ts';
import type { Labels } from '../../semconv/labels.ts';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../../support/product.ts';
import type { Counts, MetricCounts } from './counts.ts';
import type * as Sdk from '@opentelemetry/sdk-metrics';

interface Snapshot {
  readonly count: number;
  readonly sum: number;
  readonly buckets: number[];
  readonly atMs: number;
}

const TYPE_OF_KIND = {
  histogram: InstrumentType.HISTOGRAM,
  counter: InstrumentType.COUNTER,
  upDownCounter: InstrumentType.UP_DOWN_COUNTER,
  gauge: InstrumentType.GAUGE,
} as const;

/** Hands our counts to one reader, in that reader's temporality. */
export class CountsProducer implements Sdk.MetricProducer {
  private readonly lastCollected = new Map<Counts, Snapshot>();
  private samplesCollected = 0;
  private collectedAtMs = 0;

  constructor(
    private readonly counts: MetricCounts,
    private readonly resource: Resource,
    private readonly temporalityOf: Sdk.AggregationTemporalitySelector,
  ) {}

  get hasNews(): boolean {
    return this.counts.sampleCount !== this.samplesCollected;
  }

  async collect(): Promise<Sdk.CollectionResult> {
    return { resourceMetrics: this.collectNow(), errors: [] };
  }

  collectNow(): Sdk.ResourceMetrics {
    this.samplesCollected = this.counts.sampleCount;
    // Prometheus refuses a second value for the same millisecond, as a flush just before exit would give.
    this.collectedAtMs = Math.max(Date.now(), this.collectedAtMs + 1);
    const metrics = [...this.counts.all]
      .map(([instrument, series]) => this.metricOf(instrument, series))
      .filter(({ dataPoints }) => dataPoints.length > 0);
    const scope = { name: PRODUCT_NAME, version: PRODUCT_VERSION };
    return { resource: this.resource, scopeMetrics: metrics.length > 0 ? [{ scope, metrics }] : [] };
  }

  private metricOf(instrument: Instrument, series: ReadonlyMap<Labels, Counts>): Sdk.MetricData {
    const { name, description, unit, kind } = instrument;
    const aggregationTemporality = this.temporalityOf(TYPE_OF_KIND[kind]);
    const isDelta = aggregationTemporality === AggregationTemporality.DELTA;
    const endTime = millisToHrTime(this.collectedAtMs);
    const points = [...series].flatMap(([{ attributes }, counts]): Sdk.DataPoint<Sdk.Histogram>[] => {
      const { count, sum, buckets } = counts;
      const before = this.lastCollected.get(counts);
      if (count === (before?.count ?? 0)) return [];
      if (isDelta) this.lastCollected.set(counts, { count, sum, buckets: [...buckets], atMs: this.collectedAtMs });
      // A start before the first sample lets a back end count that sample, which rises from zero.
      const startTime = millisToHrTime(before?.atMs ?? counts.startedAtMs - 1);
      const value = histogramOf(instrument, counts, before);
      return [{ attributes, startTime, endTime, value: kind === 'gauge' ? { ...value, sum: counts.last } : value }];
    });
    const base = { descriptor: { name, description, unit, valueType: ValueType.DOUBLE }, aggregationTemporality };
    if (kind === 'histogram') return { ...base, dataPointType: DataPointType.HISTOGRAM, dataPoints: points };
    const dataPoints = points.map(({ value, ...point }) => Object.assign(point, { value: value.sum! }));
    if (kind === 'gauge') return { ...base, dataPointType: DataPointType.GAUGE, dataPoints };
    return { ...base, dataPointType: DataPointType.SUM, isMonotonic: kind === 'counter', dataPoints };
  }
}

/** What was counted since `before`. The extremes are known only from the very start. */
function histogramOf({ buckets: boundaries }: Instrument, counts: Counts, before: Snapshot | undefined): Sdk.Histogram {
  return {
    count: counts.count - (before?.count ?? 0),
    sum: counts.sum - (before?.sum ?? 0),
    buckets: {
      boundaries: [...boundaries],
      counts: counts.buckets.map((count, index) => count - (before?.buckets[index] ?? 0)),
    },
    ...(!before && { min: counts.min, max: counts.max }),
  };
}
