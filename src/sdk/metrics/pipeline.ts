// The metric readers, from the standard variables.
import { ExportResultCode } from '@opentelemetry/core';
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import type { Resource } from '@opentelemetry/resources';
import { positiveVariable, variable } from '../../config/environment.ts';
import { guarded } from '../../support/log.ts';
import type { Destinations, OtlpTarget } from '../export/otlp-target.ts';
import { parcelling, type Post } from '../export/parcels.ts';
import { serializerOf } from '../export/serializers.ts';
import type { Pipeline } from '../pipelines.ts';
import { appMetricsNow } from './app-metrics.ts';
import type { MetricCounts } from './counts.ts';
import { CountsProducer } from './producer.ts';
import * as metrics from '@opentelemetry/sdk-metrics';

export interface MetricPipeline extends Pipeline<metrics.IMetricReader> {
  /** Whether the user has said how often metrics leave. */
  readonly hasSetInterval: boolean;
}

export function metricPipeline(
  { exporters, otlp: target }: Destinations,
  post: Post,
  counts: MetricCounts,
  resource: Resource,
): MetricPipeline {
  const pushing: metrics.PushMetricExporter[] = target ? [postingExporter(target, post)] : [];
  if (exporters.includes('console')) pushing.push(new metrics.ConsoleMetricExporter());

  const setInterval = positiveVariable('OTEL_METRIC_EXPORT_INTERVAL');
  const exportIntervalMillis = setInterval ?? 60_000;
  const exportTimeoutMillis = Math.min(exportIntervalMillis, positiveVariable('OTEL_METRIC_EXPORT_TIMEOUT') ?? 30_000);
  const routes = pushing.map((exporter) => {
    const producer = new CountsProducer(counts, resource, (type) => exporter.selectAggregationTemporality!(type));
    const options = { exportIntervalMillis, exportTimeoutMillis, exporter, metricProducers: [producer] };
    return { exporter, producer, reader: new metrics.PeriodicExportingMetricReader(options) };
  });
  const stages: metrics.IMetricReader[] = routes.map(({ reader }) => reader);
  if (exporters.includes('prometheus')) {
    const host = variable('OTEL_EXPORTER_PROMETHEUS_HOST');
    const port = positiveVariable('OTEL_EXPORTER_PROMETHEUS_PORT');
    const metricProducers = [new CountsProducer(counts, resource, () => metrics.AggregationTemporality.CUMULATIVE)];
    stages.push(new PrometheusExporter({ metricProducers, ...(host && { host }), ...(port && { port }) }));
  }

  function emptyNow(): void {
    for (const { exporter, producer, reader } of routes) {
      const ours = producer.hasNews ? producer.collectNow().scopeMetrics : [];
      const scopeMetrics = [...ours, ...(guarded("collecting the app's metrics", () => appMetricsNow(reader)) ?? [])];
      if (scopeMetrics.length > 0) exporter.export({ resource, scopeMetrics }, () => {});
    }
  }
  return { stages, emptyNow, hasSetInterval: setInterval !== undefined };
}

function postingExporter(target: OtlpTarget, post: Post): metrics.PushMetricExporter {
  const standard = new OTLPMetricExporter();
  const parcels = parcelling('metrics', target, serializerOf('metrics', target), post);
  return {
    export(data, done) {
      guarded('serializing metrics', () => parcels.post([parcels.serialize(data)], 0));
      done({ code: ExportResultCode.SUCCESS });
    },
    selectAggregationTemporality: (type) => standard.selectAggregationTemporality(type),
    forceFlush: async () => {},
    shutdown: async () => {},
  };
}
