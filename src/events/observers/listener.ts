// Core → typed events.
import { releaseErrorMessage } from '../../capture/content.ts';
import { host, type Listener } from '../../core/host.ts';
import { scopeIn, type Metadata } from '../../core/scope.ts';
import type { CallView, Ended, ScopeView } from '../../core/views.ts';
import { activeContext } from '../../support/otel.ts';
import { randomUUID } from '../../support/uuid.ts';
import { streamStats } from '../sinks/event-data.ts';
import { callFields, errorCategoryOf, finishReasonOf, outcomeFields, scopeFields } from './event-fields.ts';
import {
  LlmCompletionEvent,
  LlmFailedEvent,
  LlmTokenEvent,
  NodeEvent,
  type LlmEvent,
  type ObserverEvent,
} from './events.ts';
import { nodeErrorCategory, rememberFailedCall } from './node-errors.ts';
import { deliverAtExit, type Observer } from './queue.ts';
import { publish, subscribe, subscriptionsTo, type ObserverOptions, type Subscription } from './subscriptions.ts';

interface CallState {
  readonly id: string;
  wantsTokens: boolean;
  tokenCount: number;
  content: string | null;
}

const states = new WeakMap<CallView, CallState>();

export interface ObserveOptions extends ObserverOptions {
  /** Observe one invocation only: the one with this id, or with `'current'`, the one that is running. */
  invocation?: 'current' | (string & {});
}

/** Delivers typed events to `observer` until the returned function is called. Events already queued still arrive. */
export function observe(observer: Observer, options: ObserveOptions = {}): () => void {
  const target = options.invocation === 'current' ? scopeIn(activeContext())?.invocation : options.invocation;
  if (options.invocation !== undefined && target === undefined) {
    throw new TypeError("streamscope: observe with invocation: 'current' must be called inside withInvocation");
  }
  host.listen(observerListener);
  return subscribe(observer, options, target);
}

const observerListener: Listener = {
  scopeStarted: (run) => publishNode(run, 'started'),
  scopeEnded: (run) => publishNode(run, 'completed'),
  callStarted: noteTokenObservers,
  callDescribed: noteTokenObservers,
  outputReceived(call) {
    if (!states.get(call)?.wantsTokens) return;
    const { reasoning, text } = call.response.reading;
    if (reasoning) publishToken(call, 'reasoning', reasoning);
    if (text) publishToken(call, 'content', text);
  },
  callEnded(call) {
    const { origin, ending } = call;
    if (origin.scope && ending.termination === 'error') rememberFailedCall(origin.scope.invocation, ending);
    publish(origin, wantsAll, (metadata, tokens) => outcomeEvent(call, metadata, tokens));
  },
  processEnding: deliverAtExit,
};

const wantsAll = (): boolean => true;
const wantsTokens = ({ tokens }: Subscription): boolean => tokens;

/** A cumulative source repeats its whole answer in each chunk, so it has no deltas. */
function noteTokenObservers(call: CallView): void {
  const { streamed, wire } = call.request;
  stateOf(call).wantsTokens =
    streamed && !wire.cumulative && subscriptionsTo(call.origin.scope?.invocation).some(wantsTokens);
}

function stateOf(call: CallView): CallState {
  let state = states.get(call);
  if (!state) states.set(call, (state = { id: randomUUID(), wantsTokens: false, tokenCount: 0, content: null }));
  return state;
}

/** Outside any scope, the outermost operation is the invocation. */
function invocationIdOf(call: CallView): string {
  let operation = call.attempt?.operation;
  while (operation?.summedIn) operation = operation.summedIn.operation;
  return (operation ?? call).id;
}

function identityOf(call: CallView, metadata: Metadata | null): LlmEvent {
  const { scope } = call.origin;
  return callFields(call, stateOf(call).id, scopeFields(scope?.invocation.id ?? invocationIdOf(call), scope, metadata));
}

function publishToken(call: CallView, delta_kind: LlmTokenEvent['delta_kind'], delta: string): void {
  const state = stateOf(call);
  const chunk_index = state.tokenCount++;
  if (delta_kind === 'content') state.content = (state.content ?? '') + delta;
  const token = { chunk_index, delta_kind, delta };
  publish(call.origin, wantsTokens, (metadata) => new LlmTokenEvent(Object.assign(identityOf(call, metadata), token)));
}

function outcomeEvent(call: Ended<CallView>, metadata: Metadata | null, tokens: boolean): ObserverEvent {
  const outcome = outcomeFields(call, identityOf(call, metadata));
  const { ending } = call;
  const { failure } = ending;
  if (!failure) {
    const stats = streamStats(call);
    const stream = { stream_stats: stats ? Object.freeze(stats) : null, finish_reason: finishReasonOf(call) };
    const output_content = tokens ? stateOf(call).content : null;
    return new LlmCompletionEvent(Object.assign(outcome, stream, { output_content }));
  }
  return new LlmFailedEvent({
    ...outcome,
    error_category: errorCategoryOf(ending),
    error_type: failure.type,
    error_message: releaseErrorMessage(failure, call.settings.policy) ?? null,
    status_code: failure.status ?? null,
    end_reason: ending.reason,
    cancelled: ending.termination === 'aborted',
  });
}

function publishNode(run: ScopeView, phase: NodeEvent['phase']): void {
  const { subject, error } = run;
  const { scope } = run.origin;
  if (subject.kind !== 'node' || !scope) return;
  const outcome = { phase, error: error ?? null, error_category: nodeErrorCategory(run) };
  publish(
    { scope, metadata: scope.metadata.current },
    ({ phases }) => phases.has(phase),
    (metadata) => new NodeEvent({ ...scopeFields(scope.invocation.id, scope, metadata), ...outcome }),
  );
}
