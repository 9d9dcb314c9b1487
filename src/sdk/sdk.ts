// Starts the OpenTelemetry SDK and wires its pipelines to the sender.
import { NodeSDK } from '@opentelemetry/sdk-node';
import type { SpanProcessor } from '@opentelemetry/sdk-trace';
import { isMainThread } from 'node:worker_threads';
import { positiveVariable, variable } from '../config/environment.ts';
import { settings } from '../config/settings.ts';
import { listen } from '../core/host.ts';
import { MAX_CHUNK_EVENTS } from '../semconv/chunk-events.ts';
import { destination } from '../semconv/destination.ts';
import { now } from '../support/clock.ts';
import { warnOnce } from '../support/log.ts';
import { globalSdk, otelGlobals } from '../support/otel.ts';
import { throttled } from '../support/timers.ts';
import { guardExit } from './exit/exit.ts';
import { traceRequestsOnceServing } from './incoming-requests.ts';
import { MetricCounts } from './metric-counts.ts';
import { destinationsOf } from './export/otlp-target.ts';
import { logProcessors, metricPipeline, tracePipeline } from './pipelines.ts';
import { receiveFromWorkers, relayToMainThread } from './export/relay.ts';
import { detectResource } from './resource.ts';
import type { Parcel } from './export/sender-protocol.ts';
import { Sender } from './export/sender.ts';
import { silenceVendorTracers } from './vendor-tracers.ts';

export interface RunningSdk {
  flush(): Promise<void>;
}

const DEFAULT_MAX_QUEUED_SPANS = 65_536;
/** Room on a span for exception and fallback events, beside a full set of chunk events. */
const OTHER_EVENTS = 128;
const WORKER_METRICS_INTERVAL_MS = 1000;

export function startSdk(): RunningSdk {
  const [traces, metrics, logs] = [destinationsOf('traces'), destinationsOf('metrics'), destinationsOf('logs')];
  for (const mistake of [traces, metrics, logs].flatMap(({ mistakes }) => mistakes)) warnOnce(mistake);

  const relay = relayToMainThread();
  const outbox =
    relay ??
    new Sender({
      targets: { traces: traces.otlp, metrics: metrics.otlp, logs: logs.otlp },
      maxQueuedSpans: positiveVariable('OTEL_BSP_MAX_QUEUE_SIZE') ?? DEFAULT_MAX_QUEUED_SPANS,
      exportTimeoutMs: positiveVariable('OTEL_BSP_EXPORT_TIMEOUT') ?? 30_000,
    });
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
  const counts = new MetricCounts();
  const spanPipeline = tracePipeline(traces, post, !relay);
  const metricsPipeline = metricPipeline(metrics, post, counts, resource);
  const logStages = logProcessors(logs, post);
  const sentinel: SpanProcessor = { onStart: guardSignals, onEnd() {}, async forceFlush() {}, async shutdown() {} };
  new NodeSDK({
    resource,
    autoDetectResources: false,
    spanProcessors: spanPipeline.stages.length > 0 ? [sentinel, ...spanPipeline.stages] : [],
    metricReaders: metricsPipeline.stages,
    logRecordProcessors: logStages,
    spanLimits: variable('OTEL_SPAN_EVENT_COUNT_LIMIT') ? {} : { eventCountLimit: MAX_CHUNK_EVENTS + OTHER_EVENTS },
  }).start();
  if (!otelGlobals()?.context) {
    warnOnce(
      'another version of @opentelemetry/api was set up first, so no spans can be recorded. Preload streamscope/register before it.',
    );
  }

  globalSdk.isOurs = true;
  if (metricsPipeline.stages.length > 0) destination.recorder = counts;
  listen({ callStarted: guardSignals });
  if (!isMainThread) listen({ callEnded: throttled(metricsPipeline.emptyNow, WORKER_METRICS_INTERVAL_MS) });
  const tracerProvider = otelGlobals()?.trace;
  if (tracerProvider) silenceVendorTracers(tracerProvider);
  const endOpenRequests = traceRequestsOnceServing();

  async function emptyAll(): Promise<void> {
    await Promise.allSettled(
      [...spanPipeline.stages, ...metricsPipeline.stages, ...logStages].map((stage) => stage.forceFlush()),
    );
    collectFromWorkers?.();
  }

  // The app's own metrics and logs can be collected only while promises still resolve.
  process.on('beforeExit', () => void emptyAll());
  return { flush: () => emptyAll().then(() => outbox.flush(settings().exitTimeoutMs)) };
}
