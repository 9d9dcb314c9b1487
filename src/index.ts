import { reportListener } from './cli/report.ts';
import { listen } from './lifecycle/listeners.ts';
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
} from './config/capture-policy.ts';
export type { Options, Redactor } from './config/options.ts';
export type { ModelPrices, PriceList } from './config/prices.ts';
export { LlmStreamInstrumentation, type LlmStreamInstrumentationConfig } from './instrumentation/instrumentation.ts';
export { observeStream, type ObserveStreamOptions } from './instrumentation/observe-stream.ts';
export type { LifecycleEvent, LifecycleEventData, LifecycleEventType, StreamStats } from './lifecycle/event-types.ts';
export { redactSecrets } from './lifecycle/redact.ts';
export type { InvocationOptions } from './lifecycle/scope-runs.ts';
export { addSink, createCollectingSink, type CollectingSink, type Sink } from './lifecycle/sinks.ts';
export { drain, type DrainResult, type Observer } from './observers/delivery.ts';
export { LlmCompletionEvent, LlmFailedEvent, LlmTokenEvent, NodeEvent } from './observers/events.ts';
export type { ErrorCategory, LlmCost, LlmUsage, NodePhase, ObserverEvent } from './observers/events.ts';
export { observe, type ObserveOptions } from './observers/observe.ts';
export {
  fanOut,
  getInvocationMetadata,
  parallel,
  setInvocationMetadata,
  withInvocation,
  withNode,
  type NodeOptions,
} from './observers/scopes.ts';
export { flush, start } from './sdk/start.ts';
export type { ChunkFacts } from './wire/custom.ts';
