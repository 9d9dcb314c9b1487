// The processors and readers for each signal, from the standard variables.
import { ExportResultCode, type ExportResult } from '@opentelemetry/core';
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import type { ISerializer } from '@opentelemetry/otlp-transformer';
import type { Resource } from '@opentelemetry/resources';
import { positiveVariable, variable } from '../config/environment.ts';
import { guarded } from '../support/log.ts';
import type { Destinations, Signal } from './export/otlp-target.ts';
import type { Parcel } from './export/sender-protocol.ts';
import { serializerOf } from './export/serializers.ts';
import { SpanQueue } from './export/span-queue.ts';
import type { MetricCounts } from './metric-counts.ts';
import { CountsProducer } from './metric-producer.ts';
import * as logs from '@opentelemetry/sdk-logs';
import * as metrics from '@opentelemetry/sdk-metrics';
import * as tracing from '@opentelemetry/sdk-trace';

type Post = (parcel: Parcel) => void;

export interface Pipeline<Stage> {
  readonly stages: Stage[];
  /** Hands on what is held, without waiting for anything. */
  emptyNow(): void;
}

interface Exporter<Data> {
  export(data: Data, done: (result: ExportResult) => void): void;
  forceFlush(): Promise<void>;
  shutdown(): Promise<void>;
}

/** With `batches` false, each span is posted as it ends. */
export function tracePipeline(where: Destinations, post: Post, batches: boolean): Pipeline<tracing.SpanProcessor> {
  const { exporters, otlp: target } = where;
  const batching = {
    maxSpans: batches ? (positiveVariable('OTEL_BSP_MAX_EXPORT_BATCH_SIZE') ?? 512) : 1,
    delayMs: positiveVariable('OTEL_BSP_SCHEDULE_DELAY') ?? 5000,
  };
  const queue = target && new SpanQueue(serializerOf('traces', target), batching, post);
  const stages: tracing.SpanProcessor[] = queue ? [queue] : [];
  if (exporters.includes('console'))
    stages.push(new tracing.SimpleSpanProcessor({ exporter: new tracing.ConsoleSpanExporter() }));
  if (exporters.includes('zipkin')) stages.push(new tracing.BatchSpanProcessor({ exporter: new ZipkinExporter() }));
  return { stages, emptyNow: () => queue?.empty() };
}

export function metricPipeline(
  { exporters, otlp: target }: Destinations,
  post: Post,
  counts: MetricCounts,
  resource: Resource,
): Pipeline<metrics.IMetricReader> {
  const pushing: metrics.PushMetricExporter[] = [];
  if (target) {
    const standard = new OTLPMetricExporter();
    pushing.push({
      ...postingExporter('metrics', serializerOf('metrics', target), post),
      selectAggregationTemporality: (type) => standard.selectAggregationTemporality(type),
    });
  }
  if (exporters.includes('console')) pushing.push(new metrics.ConsoleMetricExporter());

  const exportIntervalMillis = positiveVariable('OTEL_METRIC_EXPORT_INTERVAL') ?? 60_000;
  const exportTimeoutMillis = Math.min(exportIntervalMillis, positiveVariable('OTEL_METRIC_EXPORT_TIMEOUT') ?? 30_000);
  const routes = pushing.map((exporter) => ({
    exporter,
    producer: new CountsProducer(counts, resource, (type) => exporter.selectAggregationTemporality!(type)),
  }));
  const timing = { exportIntervalMillis, exportTimeoutMillis };
  const stages: metrics.IMetricReader[] = routes.map(
    ({ exporter, producer }) =>
      new metrics.PeriodicExportingMetricReader({ ...timing, exporter, metricProducers: [producer] }),
  );
  if (exporters.includes('prometheus')) {
    const host = variable('OTEL_EXPORTER_PROMETHEUS_HOST');
    const port = positiveVariable('OTEL_EXPORTER_PROMETHEUS_PORT');
    const metricProducers = [new CountsProducer(counts, resource, () => metrics.AggregationTemporality.CUMULATIVE)];
    stages.push(new PrometheusExporter({ metricProducers, ...(host && { host }), ...(port && { port }) }));
  }
  return {
    stages,
    emptyNow() {
      for (const { exporter, producer } of routes)
        if (producer.hasNews) exporter.export(producer.collectNow(), () => {});
    },
  };
}

/** We emit no logs. These serve an app that does. */
export function logProcessors({ exporters, otlp: target }: Destinations, post: Post): logs.LogRecordProcessor[] {
  const scheduledDelayMillis = positiveVariable('OTEL_BLRP_SCHEDULE_DELAY') ?? 1000;
  const exporter = target && postingExporter('logs', serializerOf('logs', target), post);
  const stages: logs.LogRecordProcessor[] = exporter
    ? [new logs.BatchLogRecordProcessor({ exporter, scheduledDelayMillis })]
    : [];
  if (exporters.includes('console'))
    stages.push(new logs.SimpleLogRecordProcessor({ exporter: new logs.ConsoleLogRecordExporter() }));
  return stages;
}

function postingExporter<Data>(signal: Signal, serializer: ISerializer<Data, unknown>, post: Post): Exporter<Data> {
  return {
    export(data, done) {
      guarded(`serializing ${signal}`, () => post({ signal, body: serializer.serializeRequest(data)!, spanCount: 0 }));
      done({ code: ExportResultCode.SUCCESS });
    },
    forceFlush: async () => {},
    shutdown: async () => {},
  };
}
