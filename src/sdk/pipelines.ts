// The processors and readers for each signal, from the standard variables.
import { ExportResultCode, type ExportResult } from '@opentelemetry/core';
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import type { ISerializer } from '@opentelemetry/otlp-transformer';
import type { Resource } from '@opentelemetry/resources';
import {
  BatchLogRecordProcessor,
  ConsoleLogRecordExporter,
  SimpleLogRecordProcessor,
  type LogRecordProcessor,
} from '@opentelemetry/sdk-logs';
import {
  AggregationTemporality,
  ConsoleMetricExporter,
  PeriodicExportingMetricReader,
  type IMetricReader,
  type PushMetricExporter,
} from '@opentelemetry/sdk-metrics';
import {
  BatchSpanProcessor,
  ConsoleSpanExporter,
  SimpleSpanProcessor,
  type SpanProcessor,
} from '@opentelemetry/sdk-trace';
import { positiveVariable, variable } from '../config/environment.ts';
import { guarded } from '../support/log.ts';
import type { MetricCounts } from './metric-counts.ts';
import { CountsProducer } from './metric-producer.ts';
import type { Destinations, Signal } from './export/otlp-target.ts';
import type { Parcel } from './export/sender-protocol.ts';
import { serializerOf } from './export/serializers.ts';
import { SpanQueue } from './export/span-queue.ts';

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
export function tracePipeline(
  { exporters, otlp: target }: Destinations,
  post: Post,
  batches: boolean,
): Pipeline<SpanProcessor> {
  const batching = {
    maxSpans: batches ? (positiveVariable('OTEL_BSP_MAX_EXPORT_BATCH_SIZE') ?? 512) : 1,
    delayMs: positiveVariable('OTEL_BSP_SCHEDULE_DELAY') ?? 5000,
  };
  const queue = target && new SpanQueue(serializerOf('traces', target), batching, post);
  const stages: SpanProcessor[] = queue ? [queue] : [];
  if (exporters.includes('console')) stages.push(new SimpleSpanProcessor({ exporter: new ConsoleSpanExporter() }));
  if (exporters.includes('zipkin')) stages.push(new BatchSpanProcessor({ exporter: new ZipkinExporter() }));
  return { stages, emptyNow: () => queue?.empty() };
}

export function metricPipeline(
  { exporters, otlp: target }: Destinations,
  post: Post,
  counts: MetricCounts,
  resource: Resource,
): Pipeline<IMetricReader> {
  const pushing: PushMetricExporter[] = [];
  if (target) {
    const standard = new OTLPMetricExporter();
    pushing.push({
      ...postingExporter('metrics', serializerOf('metrics', target), post),
      selectAggregationTemporality: (type) => standard.selectAggregationTemporality(type),
    });
  }
  if (exporters.includes('console')) pushing.push(new ConsoleMetricExporter());

  const exportIntervalMillis = positiveVariable('OTEL_METRIC_EXPORT_INTERVAL') ?? 60_000;
  const exportTimeoutMillis = Math.min(exportIntervalMillis, positiveVariable('OTEL_METRIC_EXPORT_TIMEOUT') ?? 30_000);
  const routes = pushing.map((exporter) => ({
    exporter,
    producer: new CountsProducer(counts, resource, (type) => exporter.selectAggregationTemporality!(type)),
  }));
  const stages: IMetricReader[] = routes.map(
    ({ exporter, producer }) =>
      new PeriodicExportingMetricReader({
        exporter,
        exportIntervalMillis,
        exportTimeoutMillis,
        metricProducers: [producer],
      }),
  );
  if (exporters.includes('prometheus')) {
    const host = variable('OTEL_EXPORTER_PROMETHEUS_HOST');
    const port = positiveVariable('OTEL_EXPORTER_PROMETHEUS_PORT');
    const metricProducers = [new CountsProducer(counts, resource, () => AggregationTemporality.CUMULATIVE)];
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
export function logProcessors({ exporters, otlp: target }: Destinations, post: Post): LogRecordProcessor[] {
  const scheduledDelayMillis = positiveVariable('OTEL_BLRP_SCHEDULE_DELAY') ?? 1000;
  return [
    ...(target
      ? [
          new BatchLogRecordProcessor({
            exporter: postingExporter('logs', serializerOf('logs', target), post),
            scheduledDelayMillis,
          }),
        ]
      : []),
    ...(exporters.includes('console')
      ? [new SimpleLogRecordProcessor({ exporter: new ConsoleLogRecordExporter() })]
      : []),
  ];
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
