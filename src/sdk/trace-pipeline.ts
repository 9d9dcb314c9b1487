// The processors for spans, from the standard variables.
import { TraceFlags } from '@opentelemetry/api';
import { STALL_SPAN } from '../semconv/names.ts';
import { BatchQueue } from './export/batch-queue.ts';
import type { Destinations } from './export/otlp-target.ts';
import { parcelling, type Post } from './export/parcels.ts';
import { serializerOf } from './export/serializers.ts';
import { batchingOf, type Pipeline } from './pipeline.ts';
import * as tracing from '@opentelemetry/sdk-trace';

export function tracePipeline(
  { exporters, otlp: target }: Destinations,
  post: Post,
  isUrgent: () => boolean,
): Pipeline & { readonly stages: tracing.SpanProcessor[] } {
  const stages: tracing.SpanProcessor[] = [];
  let queue: BatchQueue<tracing.ReadableSpan> | undefined;
  if (target) {
    const batching = batchingOf<tracing.ReadableSpan>('OTEL_BSP', isUrgent);
    const spans = (queue = new BatchQueue<tracing.ReadableSpan>(
      // Stall spans skip the batch delay, so that a hung stream shows while it hangs.
      { ...batching, isUrgent: (span) => span.name === STALL_SPAN || batching.isUrgent(span) },
      parcelling('traces', target, serializerOf('traces', target), post),
    ));
    const onEnd = (span: tracing.ReadableSpan): void => {
      if (span.spanContext().traceFlags & TraceFlags.SAMPLED) spans.add(span, 1 + span.events.length);
    };
    stages.push(Object.assign(spans, { onStart() {}, onEnd }));
  }
  if (exporters.includes('console'))
    stages.push(new tracing.SimpleSpanProcessor({ exporter: new tracing.ConsoleSpanExporter() }));
  if (exporters.includes('zipkin')) {
    const { ZipkinExporter } = require('./zipkin.lazy.ts') as typeof import('./zipkin.lazy.ts');
    stages.push(new tracing.BatchSpanProcessor({ exporter: new ZipkinExporter() }));
  }
  return {
    stages,
    emptyNow: () => queue?.empty(),
    forceFlush: () => Promise.allSettled(stages.map((stage) => stage.forceFlush())),
    shutdown: () => Promise.allSettled(stages.map((stage) => stage.shutdown())),
  };
}
