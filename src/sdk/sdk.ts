// Starts the OpenTelemetry SDK, and sees its telemetry out of the process.
import { INVALID_SPAN_CONTEXT, ProxyTracerProvider, trace } from '@opentelemetry/api';
import { NodeSDK } from '@opentelemetry/sdk-node';
import type { SpanProcessor } from '@opentelemetry/sdk-trace';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setTimeout } from 'node:timers';
import { isMainThread } from 'node:worker_threads';
import { listVariable } from '../config/environment.ts';
import { settings } from '../config/settings.ts';
import { listen } from '../lifecycle/listeners.ts';
import { endForShutdown } from '../lifecycle/open-work.ts';
import { MAX_CHUNK_EVENTS } from '../semconv/chunk-events.ts';
import { destination } from '../semconv/destination.ts';
import { now } from '../support/clock.ts';
import { guarded, warnOnce } from '../support/log.ts';
import { otelGlobals } from '../support/otel.ts';
import { MetricCounts } from './metric-counts.ts';
import { destinationsOf } from './otlp-target.ts';
import { logProcessors, metricPipeline, positiveVariable, tracePipeline } from './pipelines.ts';
import { receiveFromWorkers, relayToMainThread } from './relay.ts';
import { detectResource } from './resource.ts';
import type { Parcel } from './sender-protocol.ts';
import { Sender } from './sender.ts';
import { beforeFatalSignal } from './signals.ts';

export interface RunningSdk {
  flush(): Promise<void>;
}

const DEFAULT_MAX_QUEUED_SPANS = 65_536;
/** Room on a span for exception and fallback events, beside a full set of chunk events. */
const OTHER_EVENTS = 128;
const WORKER_METRICS_INTERVAL_MS = 1000;
/** The rest of the exit timeout is for stopping the sender thread. */
const SHARE_OF_EXIT_TIMEOUT = 0.9;
const REQUEST_CHANNEL = 'http.server.request.start';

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
  // Signals are left alone until there is something to lose.
  const guardSignals = once(() => isMainThread && beforeFatalSignal(finish));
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
    spanLimits: process.env.OTEL_SPAN_EVENT_COUNT_LIMIT ? {} : { eventCountLimit: MAX_CHUNK_EVENTS + OTHER_EVENTS },
  }).start();
  if (!otelGlobals()?.context) {
    warnOnce(
      'another version of @opentelemetry/api was set up first, so no spans can be recorded. Preload streamscope/register before it.',
    );
  }

  destination.isOurSdk = true;
  if (metricsPipeline.stages.length > 0) destination.recorder = counts;
  listen({ callStarted: guardSignals });
  if (!isMainThread) listen({ callEnded: throttled(metricsPipeline.emptyNow, WORKER_METRICS_INTERVAL_MS) });
  silenceAnthropicTracer();
  const endOpenRequests = traceRequestsOnceServing();

  async function emptyAll(): Promise<void> {
    await Promise.allSettled(
      [...spanPipeline.stages, ...metricsPipeline.stages, ...logStages].map((stage) => stage.forceFlush()),
    );
    collectFromWorkers?.();
  }

  function finish(): void {
    const deadline = now() + settings().exitTimeoutMs * SHARE_OF_EXIT_TIMEOUT;
    guarded('sending telemetry at exit', () => {
      endForShutdown();
      endOpenRequests();
      spanPipeline.emptyNow();
      metricsPipeline.emptyNow();
      collectFromWorkers?.();
      outbox.flushNow(deadline - now());
    });
  }

  // The app's own metrics and logs can be collected only while promises still resolve.
  process.on('beforeExit', () => void emptyAll());
  process.on('exit', finish);
  return { flush: () => emptyAll().then(() => outbox.flush(settings().exitTimeoutMs)) };
}

/** That client starts to trace itself, and to add headers to requests, as soon as any SDK exists. Ours must not set that off. */
function silenceAnthropicTracer(): void {
  const provider = trace.getTracerProvider();
  if (provider !== otelGlobals()?.trace) return;
  const getTracer = provider.getTracer.bind(provider);
  const silent = new ProxyTracerProvider().getTracer('silent');
  silent.startSpan = () => trace.wrapSpanContext(INVALID_SPAN_CONTEXT);
  provider.getTracer = (name, ...rest) => (name.startsWith('com.anthropic.sdk.') ? silent : getTracer(name, ...rest));
}

/** Node publishes this just before it emits a request, so even the first is traced, and a process that serves none loads nothing. */
function traceRequestsOnceServing(): () => void {
  let endOpen: (() => void) | undefined;
  function onFirstRequest(): void {
    unsubscribe(REQUEST_CHANNEL, onFirstRequest);
    endOpen = guarded('tracing HTTP requests', () =>
      (require('./incoming-http.ts') as typeof import('./incoming-http.ts')).traceIncomingRequests(),
    );
  }
  const isOff =
    listVariable('OTEL_NODE_DISABLED_INSTRUMENTATIONS')?.includes('http') ||
    listVariable('OTEL_NODE_ENABLED_INSTRUMENTATIONS')?.includes('http') === false;
  if (!isOff) subscribe(REQUEST_CHANNEL, onFirstRequest);
  return () => endOpen?.();
}

function once(work: () => unknown): () => void {
  let isDone = false;
  return () => {
    if (isDone) return;
    isDone = true;
    work();
  };
}

/** Runs at once, and then at most once an interval. */
function throttled(work: () => void, intervalMs: number): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    if (timer) return;
    work();
    timer = setTimeout(() => ((timer = undefined), work()), intervalMs).unref();
  };
}
