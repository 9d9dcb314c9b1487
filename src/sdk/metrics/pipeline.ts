// Where metrics go, from the standard variables.
import { createNoopMeter, type MeterProvider } from '@opentelemetry/api';
import type { Resource } from '@opentelemetry/resources';
import { AggregationTemporality } from '@opentelemetry/sdk-metrics';
import { positiveVariable, variable } from '../../config/environment.ts';
import { guarded } from '../../support/log.ts';
import { ownServers } from '../../support/own-servers.ts';
import { outsideApp } from '../../support/timers.ts';
import type { Destinations } from '../export/otlp-target.ts';
import type { Post } from '../export/parcels.ts';
import type { Pipeline } from '../pipeline.ts';
import { appMetricsNow } from './app-metrics.ts';
import type { MetricCounts } from './counts.ts';
import { postingExporter } from './posting-exporter.ts';
import { CountsProducer } from './producer.ts';
import type * as Sdk from '@opentelemetry/sdk-metrics';

/** An exporter, with what it gets our counts from, and the app's metrics once it has any. */
interface Feed {
  readonly exporter: Sdk.PushMetricExporter;
  readonly producer: CountsProducer;
  reader?: Sdk.IMetricReader;
}

/** Our own counts need no SDK to reach OTLP. So OTel's is loaded only once the app, or another exporter, asks for it. */
export class MetricPipeline implements Pipeline {
  /** Whether the user has said how often metrics leave. */
  readonly hasSetInterval: boolean;
  readonly isOn: boolean;
  private readonly intervalMs: number;
  private readonly feeds: Feed[] = [];
  private readonly timer: NodeJS.Timeout | undefined;
  private isShutDown = false;
  private provider?: Sdk.MeterProvider;

  constructor(
    private readonly destinations: Destinations,
    post: Post,
    private readonly counts: MetricCounts,
    private readonly resource: Resource,
  ) {
    const setIntervalMs = positiveVariable('OTEL_METRIC_EXPORT_INTERVAL');
    const hasOthers = destinations.exporters.some((name) => name !== 'otlp');
    this.hasSetInterval = setIntervalMs !== undefined;
    this.intervalMs = setIntervalMs ?? 60_000;
    this.isOn = hasOthers || destinations.otlp !== undefined;
    if (destinations.otlp) this.addFeed(postingExporter(destinations.otlp, post));
    const sendDue = (): void => guarded('sending metrics', () => this.send(true));
    if (destinations.otlp) this.timer = outsideApp(() => setInterval(sendDue, this.intervalMs).unref());
    if (hasOthers) this.startProvider();
  }

  /** What the app's instruments go through. */
  get meterProvider(): MeterProvider & Pick<Sdk.MeterProvider, 'forceFlush' | 'shutdown'> {
    return {
      getMeter: (...args) => this.providerOnDemand()?.getMeter(...args) ?? createNoopMeter(),
      forceFlush: () => this.forceFlush(),
      shutdown: () => this.forceFlush().then(() => this.shutdown()),
    };
  }

  emptyNow(): void {
    this.send(false);
  }

  async forceFlush(): Promise<void> {
    if (this.provider) await this.provider.forceFlush();
    else this.emptyNow();
  }

  async shutdown(): Promise<void> {
    this.isShutDown = true;
    clearInterval(this.timer);
    await this.provider?.shutdown();
  }

  /** Cumulative series are sent at each interval, with or without news, or a back end would take them for gone. */
  private send(isDue: boolean): void {
    const { resource } = this;
    for (const { exporter, producer, reader } of this.feeds) {
      const ours = isDue || producer.hasNews ? producer.collectNow().scopeMetrics : [];
      const apps = reader && guarded("collecting the app's metrics", () => appMetricsNow(reader));
      const scopeMetrics = [...ours, ...(apps ?? [])];
      if (scopeMetrics.length > 0) exporter.export({ resource, scopeMetrics }, () => {});
    }
  }

  private addFeed(exporter: Sdk.PushMetricExporter): void {
    const producer = new CountsProducer(this.counts, this.resource, (type) =>
      exporter.selectAggregationTemporality!(type),
    );
    this.feeds.push({ exporter, producer });
  }

  private providerOnDemand(): Sdk.MeterProvider | undefined {
    return (
      this.provider ?? (this.isShutDown ? undefined : guarded('starting the metrics SDK', () => this.startProvider()))
    );
  }

  /** Stops our timer, since the SDK's readers have their own, and export our counts with the app's metrics. */
  private startProvider(): Sdk.MeterProvider {
    const sdk = require('./metrics.lazy.ts') as typeof import('./metrics.lazy.ts');
    const { counts, resource, intervalMs: exportIntervalMillis } = this;
    const { exporters } = this.destinations;
    const exportTimeoutMillis = Math.min(
      exportIntervalMillis,
      positiveVariable('OTEL_METRIC_EXPORT_TIMEOUT') ?? 30_000,
    );
    clearInterval(this.timer);
    if (exporters.includes('console')) this.addFeed(new sdk.ConsoleMetricExporter());
    const readers = this.feeds.map((feed): Sdk.IMetricReader => {
      const options = {
        exportIntervalMillis,
        exportTimeoutMillis,
        exporter: feed.exporter,
        metricProducers: [feed.producer],
      };
      return (feed.reader = new sdk.PeriodicExportingMetricReader(options));
    });
    if (exporters.includes('prometheus')) {
      const host = variable('OTEL_EXPORTER_PROMETHEUS_HOST');
      const port = positiveVariable('OTEL_EXPORTER_PROMETHEUS_PORT');
      const metricProducers = [new CountsProducer(counts, resource, () => AggregationTemporality.CUMULATIVE)];
      const exporter = new sdk.PrometheusExporter({ metricProducers, ...(host && { host }), ...(port && { port }) });
      // A private field of exporter-prometheus, which is inlined at one exact version.
      ownServers.add(exporter['_server']);
      readers.push(exporter);
    }
    return (this.provider = outsideApp(
      () => new sdk.MeterProvider({ resource, readers, sdkMetricsEnabled: areSdkMetricsOn() }),
    ));
  }
}

export function areSdkMetricsOn(): boolean {
  return variable('OTEL_NODE_EXPERIMENTAL_SDK_METRICS')?.toLowerCase() === 'true';
}
