// What the core and the sources need of the runtime, which owns all of it.
import type { Span } from '@opentelemetry/api';
import type { Settings } from '../config/settings.ts';
import type { Undo } from '../support/methods.ts';
import type { AttemptView, CallView, ConsumedView, Ended, OperationView, ScopeView, ServedView } from './views.ts';

/** What each step is about. Each `…Started` is followed by exactly one `…Ended`, or for a call by `callDelegated`. */
export interface Steps {
  scopeStarted: ScopeView;
  scopeEnded: Ended<ScopeView>;
  operationStarted: OperationView;
  operationEnded: Ended<OperationView>;
  attemptStarted: AttemptView;
  attemptEnded: Ended<AttemptView>;
  callStarted: CallView;
  /** A layer has told more of the call's request, such as its model or its server. */
  callDescribed: CallView;
  /** The provider's response has begun, and the call has its `headers`. */
  headersCame: CallView;
  /** The call is tried again, after the last of its `refusals`. */
  callRetried: CallView;
  /** The call's `silenceMs` has reached the limit. This comes once for each silence. */
  streamStalled: CallView;
  /** Each open stream's `silenceMs` is measured about once a second, and `checkedUp` closes that round. */
  silenceMeasured: CallView;
  checkedUp: undefined;
  callEnded: Ended<CallView>;
  /** What an adapter began as a call turned out to be other calls, which are counted themselves. */
  callDelegated: Ended<CallView>;
  /** A chunk went to the consumer, and the policy captures chunks. The subject describes it until the next one. */
  chunkDelivered: ConsumedView;
  outputReceived: CallView;
  /** The call's `gapSamples` are about to be emptied. The last of them come with `callEnded`. */
  gapsMeasured: CallView;
  requestStarted: ServedView;
  requestServed: Ended<ServedView>;
  /** The process is about to end, and all open work has been ended. */
  processEnding: undefined;
}

export type Listener = { readonly [Step in keyof Steps]?: (subject: Steps[Step]) => void };

/** Spans are asked for and not announced, because the work under them runs in their context. */
export interface SpanStarter {
  ofCall(call: CallView): Span;
  ofOperation(operation: OperationView): Span;
  ofScope(run: ScopeView): Span;
  ofRequest(served: ServedView): Span;
}

export interface Host {
  readonly settings: Settings;
  readonly spans: SpanStarter;
  /** Whether the patches measure new calls. */
  readonly isEnabled: boolean;
  /** True after `disable()` or `shutdown()`, and under `OTEL_SDK_DISABLED`, but not before the first start. */
  readonly isDisabled: boolean;
  /** Whether the SDK that is registered is streamscope's own. */
  readonly ownsSdk: boolean;
  /** Whether anything listens for `outputReceived`, which would come with each chunk. */
  readonly isOutputHeard: boolean;
  /** Keeps the undo of something that stays in place until `shutdown()`. */
  installed(undo: Undo): void;
  /** Listeners hear each step in the order in which they were added. Adding one again does nothing. */
  listen(listener: Listener): Undo;
  announce<Step extends keyof Steps>(step: Step, subject: Steps[Step]): void;
}

export let host: Host;

export function bindHost(runtime: Host): void {
  host = runtime;
}
