// Starts the OpenTelemetry SDK and wires its pipelines to the sender. `NodeSDK` would load every exporter and signal first.
import * as api from '@opentelemetry/api';
import { createSamplerFromEnv, createSpanLimitsFromEnv } from '#sdk-node/create-from-env';
import { getPropagatorFromEnv, setupContextManager, setupPropagator } from '#sdk-node/utils';
import { diagLogLevelFromString } from '@opentelemetry/core';
import { TracerProvider } from '@opentelemetry/sdk-trace';
import { isMainThread } from 'node:worker_threads';
import { variable, withCleanOtelVariables } from '../config/environment.ts';
import { soonAfterFirstCall } from '../core/first-call.ts';
import { host } from '../core/host.ts';
import { MAX_CHUNK_EVENTS } from '../semconv/chunk-events.ts';
import type { Destination } from '../semconv/destination.ts';
import { now } from '../support/clock.ts';
import { warnOnce } from '../support/log.ts';
import { otelGlobals } from '../support/otel.ts';
import { coalesced, throttled } from '../support/timers.ts';
import { createSender } from './create-sender.ts';
import { guardExit } from './exit/exit.ts';
import { guardSigterm } from './exit/sigterm.ts';
import { destinationsOf } from './export/otlp-target.ts';
import type { Post } from './export/parcels.ts';
import { registerGlobals } from './globals.ts';
import { logPipeline } from './log-pipeline.ts';
import { MetricCounts } from './metrics/counts.ts';
import { areSdkMetricsOn, MetricPipeline } from './metrics/pipeline.ts';
import { nextJsScrubber } from './next-scrubber.ts';
import { NextRequests } from './next-requests.ts';
import { detectResource } from './resource.ts';
import { Serving } from './serving.ts';
import { tracePipeline } from './trace-pipeline.ts';
import { silenceVendorTracers } from './vendor-tracers.ts';
import { WorkerInbox } from './workers/inbox.ts';
import { relayToMainThread } from './workers/relay.ts';

export interface RunningSdk {
  readonly nextRequests: NextRequests;
  flush(timeoutMs: number): Promise<void>;
}

/** Room on a span for exception, fallback and series events, beside a full set of chunk events. */
const OTHER_EVENTS = 128;
const PREPARE_AFTER_MS = 75;
const SCRIPT_METRICS_INTERVAL_MS = 5000;

export function startSdk(destination: Destination, onNextRequest: () => void): RunningSdk {
  return withCleanOtelVariables(() => assembleSdk(destination, onNextRequest));
}

function assembleSdk(destination: Destination, onNextRequest: () => void): RunningSdk {
  const logLevel = diagLogLevelFromString(variable('OTEL_LOG_LEVEL'));
  if (logLevel !== undefined) api.diag.setLogger(new api.DiagConsoleLogger(), { logLevel });
  const [traces, metrics, logs] = [destinationsOf('traces'), destinationsOf('metrics'), destinationsOf('logs')];
  for (const mistake of [traces, metrics, logs].flatMap(({ mistakes }) => mistakes)) warnOnce(mistake);

  const finish = guardExit((deadline) => {
    workers?.collectLast(deadline);
    for (const pipeline of pipelines) pipeline.emptyNow();
    outbox.flushNow(deadline - now());
  });
  const serving = new Serving(guardSigterm(finish));
  const relay = relayToMainThread(finish);
  const counts = new MetricCounts();
  const outbox = relay?.outbox ?? createSender({ traces: traces.otlp, metrics: metrics.otlp, logs: logs.otlp }, counts);
  const post: Post = (parcel) => outbox.post(parcel);

  const resource = detectResource();
  const isUrgent = relay ? () => true : () => serving.maySendNow();
  const spanPipeline = tracePipeline(traces, post, isUrgent);
  const metricsPipeline = new MetricPipeline(metrics, post, counts, resource);
  const logsPipeline = logPipeline(logs, post, isUrgent, resource);
  const pipelines = [spanPipeline, metricsPipeline, logsPipeline];
  const nextRequests = new NextRequests(onNextRequest);
  const unregister = registerGlobals(() => {
    setupContextManager(undefined);
    setupPropagator(getPropagatorFromEnv());
    if (metricsPipeline.isOn) api.metrics.setGlobalMeterProvider(metricsPipeline.meterProvider);
    // Version 1.9 of the API has no logs.
    api.logs?.setGlobalLoggerProvider(logsPipeline);
    if (spanPipeline.stages.length === 0) return;
    const eventLimit = variable('OTEL_SPAN_EVENT_COUNT_LIMIT')
      ? {}
      : { eventCountLimit: MAX_CHUNK_EVENTS + OTHER_EVENTS };
    const provider = new TracerProvider({
      resource,
      sampler: createSamplerFromEnv(),
      spanLimits: { ...createSpanLimitsFromEnv(), ...eventLimit },
      spanProcessors: [nextJsScrubber(), nextRequests, ...spanPipeline.stages],
      meterProvider: areSdkMetricsOn() ? api.metrics.getMeterProvider() : undefined,
    });
    if (api.trace.setGlobalTracerProvider(provider)) destination.use({ ownTracerProvider: otelGlobals()!.trace });
  });
  if (!otelGlobals()?.context) {
    warnOnce(
      'another version of @opentelemetry/api was set up first, so no spans can be recorded. Preload streamscope/register before it.',
    );
  }
  const tracerProvider = otelGlobals()?.trace;
  if (tracerProvider) silenceVendorTracers(tracerProvider);

  if (metricsPipeline.isOn) destination.use({ recorder: relay?.recorder ?? counts });
  const sendMetricsSoon = throttled(
    coalesced(() => metricsPipeline.emptyNow()),
    SCRIPT_METRICS_INTERVAL_MS,
  );
  function onSamples(): void {
    if (!serving.hasBegun && !metricsPipeline.hasSetInterval) sendMetricsSoon();
  }
  host.installed(host.listen({ callEnded: onSamples, streamStalled: onSamples }));
  if (traces.otlp ?? metrics.otlp) host.installed(soonAfterFirstCall(PREPARE_AFTER_MS, () => outbox.prepare?.()));
  const workers = isMainThread ? new WorkerInbox(counts, post, onSamples) : undefined;

  async function emptyAll(): Promise<void> {
    workers?.collect();
    // A metric reader would wait for the host's id, which is read on a thread pool that may be busy.
    if (resource.asyncAttributesPending) return pipelines.forEach((pipeline) => pipeline.emptyNow());
    await Promise.allSettled(pipelines.map((pipeline) => pipeline.forceFlush()));
  }

  // The app's observable instruments can be asked only while promises still resolve.
  process.on('beforeExit', emptyAll);
  host.installed(() => {
    process.off('beforeExit', emptyAll);
    unregister();
    void lastFlush
      .finally(() => (outbox.close(), Promise.all(pipelines.map((each) => each.shutdown()))))
      .catch(() => {});
  });
  let lastFlush = Promise.resolve();
  return { nextRequests, flush: (timeoutMs) => (lastFlush = emptyAll().then(() => outbox.flush(timeoutMs))) };
}
