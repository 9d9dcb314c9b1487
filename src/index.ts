import { reportListener } from './cli/report/report.ts';
import { listen } from './core/host.ts';
import { metricsListener } from './semconv/metrics.ts';
import { spanListener } from './semconv/spans.ts';

// Spans come first, so that later listeners find them in the context.
listen(spanListener);
listen(metricsListener);
listen(reportListener);

export {
  PERMISSIVE_CAPTURE_POLICY,
  STRICT_CAPTURE_POLICY,
  STRICT_CAPTURE_POLICY as DEFAULT_CAPTURE_POLICY,
  type CapturePolicy,
  type ContentLevel,
} from './capture/policy.ts';
export type { Options, Redactor } from './config/options.ts';
export type { ModelPrices, PriceList } from './pricing/prices.ts';
export { LlmStreamInstrumentation, type LlmStreamInstrumentationConfig } from './runtime/instrumentation.ts';
export { observeStream, type ObserveStreamOptions } from './instrumentation/observe-stream.ts';
export type {
  LifecycleEvent,
  LifecycleEventData,
  LifecycleEventType,
  StreamStats,
} from './events/sinks/event-types.ts';
export { redactSecrets } from './capture/redact.ts';
export type { InvocationOptions } from './core/scope-runs.ts';
export { addSink, createCollectingSink, type CollectingSink, type Sink } from './events/sinks/listener.ts';
export { drain, type DrainResult, type Observer } from './events/observers/queue.ts';
export { LlmCompletionEvent, LlmFailedEvent, LlmTokenEvent, NodeEvent } from './events/observers/events.ts';
export type { ErrorCategory, LlmCost, LlmUsage, NodePhase, ObserverEvent } from './events/observers/events.ts';
export { observe, type ObserveOptions } from './events/observers/observe.ts';
export {
  fanOut,
  getInvocationMetadata,
  parallel,
  setInvocationMetadata,
  withInvocation,
  withNode,
  type NodeOptions,
} from './instrumentation/scopes.ts';
export { flush, start } from './runtime/start.ts';
export type { ChunkFacts } from './wire/custom.ts';
