import type { HrTime } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import type { IMetricReader, MetricData, ScopeMetrics } from '@opentelemetry/sdk-metrics';

/** Private parts of sdk-metrics, which is inlined at one exact version. */
interface Collector {
  readonly _sharedState: { readonly meterSharedStates: ReadonlyMap<string, MeterState> };
}

interface MeterState {
  readonly _instrumentationScope: ScopeMetrics['scope'];
  readonly metricStorageRegistry: { getStorages(collector: Collector): Storage[] };
}

interface Storage {
  readonly _deltaMetricStorage: { readonly _activeCollectionStorage: { readonly size: number } };
  collect(collector: Collector, time: HrTime): MetricData | undefined;
}

/**
 * The app's own metrics that have new samples. sdk-metrics collects only by promise, and none resolves once the
 * process is exiting. Observable instruments are not asked again, since their callbacks may be async.
 */
export function appMetricsNow(reader: IMetricReader): ScopeMetrics[] {
  const { _sdkMetricProducer: collector } = reader as unknown as { _sdkMetricProducer: Collector };
  // Prometheus refuses a second value for the same millisecond, as a flush just before exit would give.
  const time = millisToHrTime(Date.now() + 1);
  return [...collector._sharedState.meterSharedStates.values()].flatMap((meter) => {
    const storages = meter.metricStorageRegistry.getStorages(collector);
    const metrics = storages
      .filter((storage) => storage._deltaMetricStorage._activeCollectionStorage.size > 0)
      .flatMap((storage) => storage.collect(collector, time) ?? []);
    return metrics.length > 0 ? [{ scope: meter._instrumentationScope, metrics }] : [];
  });
}
