// Starts the OpenTelemetry SDK and wires its pipelines to the sender.
import * as api from '@opentelemetry/api';
import { NodeSDK } from '@opentelemetry/sdk-node';
import type { SpanProcessor } from '@opentelemetry/sdk-trace';
import { isMainThread } from 'node:worker_threads';
import { positiveVariable, variable } from '../config/environment.ts';
import { host } from '../core/host.ts';
import { MAX_CHUNK_EVENTS } from '../semconv/chunk-events.ts';
import type { Destination } from '../semconv/destination.ts';
import { INSTRUMENTS } from '../semconv/instruments.ts';
import { Labels } from '../semconv/labels.ts';
import { now } from '../support/clock.ts';
import { warnOnce } from '../support/log.ts';
import { otelGlobals } from '../support/otel.ts';
import { throttled } from '../support/timers.ts';
import { guardExit } from './exit/exit.ts';
import { ExportLog } from './export/export-log.ts';
import { destinationsOf } from './export/otlp-target.ts';
import { receiveFromWorkers, relayToMainThread } from './export/relay.ts';
import type { Parcel } from './export/sender-protocol.ts';
import { Sender } from './export/sender.ts';
import { traceRequestsOnceServing } from './incoming-requests.ts';
import { MetricCounts } from './metric-counts.ts';
import { logProcessors, metricPipeline, tracePipeline } from './pipelines.ts';
import { detectResource } from './resource.ts';
import { silenceVendorTracers } from './vendor-tracers.ts';

export interface RunningSdk {
  flush(timeoutMs: number): Promise<void>;
}

const DEFAULT_MAX_QUEUED_SPANS = 65_536;
/** Room on a span for exception and fallback events, beside a full set of chunk events. */
const OTHER_EVENTS = 128;
const WORKER_METRICS_INTERVAL_MS = 1000;

export function startSdk(destination: Destination): RunningSdk {
  const [traces, metrics, logs] = [destinationsOf('traces'), destinationsOf('metrics'), destinationsOf('logs')];
  for (const mistake of [traces, metrics, logs].flatMap(({ mistakes }) => mistakes)) warnOnce(mistake);

  const relay = relayToMainThread();
  const counts = new MetricCounts();
  const config = {
    targets: { traces: traces.otlp, metrics: metrics.otlp, logs: logs.otlp },
    maxQueuedSpans: positiveVariable('OTEL_BSP_MAX_QUEUE_SIZE') ?? DEFAULT_MAX_QUEUED_SPANS,
    exportTimeoutMs: positiveVariable('OTEL_BSP_EXPORT_TIMEOUT') ?? 30_000,
  };
  const countDropped = (spans: number): void => counts.series(INSTRUMENTS.droppedSpans, Labels.NONE).record(spans);
  const outbox = relay ?? new Sender(config, new ExportLog(config.targets, countDropped));
  const guardSignals = guardExit((deadline) => {
    endOpenRequests();
    spanPipeline.emptyNow();
    metricsPipeline.emptyNow();
    collectFromWorkers?.();
    outbox.flushNow(deadline - now());
  });
  const post = (parcel: Parcel): void => (guardSignals(), outbox.post(parcel));
  const collectFromWorkers = isMainThread ? receiveFromWorkers(post) : undefined;

  const resource = detectResource();
  const spanPipeline = tracePipeline(traces, post, !relay);
  const metricsPipeline = metricPipeline(metrics, post, counts, resource);
  const logStages = logProcessors(logs, post);
  const sentinel: SpanProcessor = { onStart: guardSignals, onEnd() {}, async forceFlush() {}, async shutdown() {} };
  const sdk = new NodeSDK({
    resource,
    autoDetectResources: false,
    spanProcessors: spanPipeline.stages.length > 0 ? [sentinel, ...spanPipeline.stages] : [],
    metricReaders: metricsPipeline.stages,
    logRecordProcessors: logStages,
    spanLimits: variable('OTEL_SPAN_EVENT_COUNT_LIMIT') ? {} : { eventCountLimit: MAX_CHUNK_EVENTS + OTHER_EVENTS },
  });
  sdk.start();
  if (!otelGlobals()?.context) {
    warnOnce(
      'another version of @opentelemetry/api was set up first, so no spans can be recorded. Preload streamscope/register before it.',
    );
  }

  if (metricsPipeline.stages.length > 0) destination.use({ recorder: counts });
  const handOverMetrics = !isMainThread && {
    callEnded: throttled(metricsPipeline.emptyNow, WORKER_METRICS_INTERVAL_MS),
  };
  host.installed(host.listen({ callStarted: guardSignals, ...handOverMetrics }));
  const tracerProvider = otelGlobals()?.trace;
  if (tracerProvider) silenceVendorTracers(tracerProvider);
  const endOpenRequests = traceRequestsOnceServing();

  async function emptyAll(): Promise<void> {
    const stages = [...spanPipeline.stages, ...metricsPipeline.stages, ...logStages];
    await Promise.allSettled(stages.map((stage) => stage.forceFlush()));
    collectFromWorkers?.();
  }

  // The app's own metrics and logs can be collected only while promises still resolve.
  process.on('beforeExit', emptyAll);
  host.installed(() => {
    process.off('beforeExit', emptyAll);
    for (const global of [api.trace, api.metrics, api.logs, api.context, api.propagation]) global?.disable();
    void lastFlush.finally(() => (outbox.close(), sdk.shutdown())).catch(() => {});
  });
  let lastFlush = Promise.resolve();
  return { flush: (timeoutMs) => (lastFlush = emptyAll().then(() => outbox.flush(timeoutMs))) };
}
