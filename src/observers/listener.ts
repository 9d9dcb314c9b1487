// Lifecycle → typed events.
import { randomUUID } from 'node:crypto';
import type { Call } from '../lifecycle/call.ts';
import { releaseErrorMessage } from '../lifecycle/content.ts';
import { streamStats } from '../lifecycle/event-data.ts';
import type { Listener } from '../lifecycle/listeners.ts';
import type { Operation } from '../lifecycle/operation.ts';
import type { Metadata, ScopeRun } from '../lifecycle/scope.ts';
import { callFields, errorCategoryOf, finishReasonOf, outcomeFields, scopeFields } from './event-fields.ts';
import {
  LlmCompletionEvent,
  LlmFailedEvent,
  LlmTokenEvent,
  NodeEvent,
  type LlmEvent,
  type NodePhase,
} from './events.ts';
import { publish, subscriptionsTo, type Subscription } from './subscriptions.ts';

interface CallState {
  readonly id: string;
  tokenCount: number;
}

const states = new WeakMap<Call, CallState>();

export const observerListener: Listener = {
  scopeStarted: (run) => publishNode(run, 'started'),
  scopeEnded: (run) => publishNode(run, 'completed'),
  callStarted(call) {
    if (call.request.streamed && subscriptionsOf(call).some(wantsTokens)) call.reportsOutput = true;
  },
  outputReceived(call) {
    if (!call.request.streamed) return;
    if (call.reading.reasoning) publishToken(call, 'reasoning', call.reading.reasoning);
    if (call.reading.text) publishToken(call, 'content', call.reading.text);
  },
  callEnded(call) {
    if (call.kind !== 'hollow')
      publish(
        subscriptionsOf(call),
        () => true,
        call.origin.metadata,
        (metadata) => outcomeEvent(call, metadata),
      );
  },
};

function wantsTokens({ tokens }: Subscription): boolean {
  return tokens;
}

function subscriptionsOf({ origin }: Call): readonly Subscription[] {
  return subscriptionsTo(origin.scope?.invocation);
}

function stateOf(call: Call): CallState {
  let state = states.get(call);
  if (!state) states.set(call, (state = { id: randomUUID(), tokenCount: 0 }));
  return state;
}

/** Outside any scope, the outermost operation is the invocation. */
function invocationIdOf(operation: Operation): string {
  return operation.outerAttempt && !operation.isDirect
    ? invocationIdOf(operation.outerAttempt.operation)
    : operation.id;
}

function identityOf(call: Call, metadata: Metadata | null): LlmEvent {
  const { scope } = call.origin;
  return callFields(
    call,
    stateOf(call).id,
    scopeFields(scope?.invocation.id ?? invocationIdOf(call.operation), scope, metadata),
  );
}

function publishToken(call: Call, delta_kind: LlmTokenEvent['delta_kind'], delta: string): void {
  const chunk_index = stateOf(call).tokenCount++;
  publish(
    subscriptionsOf(call),
    wantsTokens,
    call.origin.metadata,
    (metadata) => new LlmTokenEvent(Object.assign(identityOf(call, metadata), { chunk_index, delta_kind, delta })),
  );
}

function outcomeEvent(call: Call, metadata: Metadata | null): LlmCompletionEvent | LlmFailedEvent {
  const outcome = outcomeFields(call, identityOf(call, metadata));
  const ending = call.ending!;
  const { failure } = ending;
  if (!failure) {
    const stats = streamStats(call);
    return new LlmCompletionEvent(
      Object.assign(outcome, {
        finish_reason: finishReasonOf(call),
        stream_stats: stats ? Object.freeze(stats) : null,
      }),
    );
  }
  return new LlmFailedEvent({
    ...outcome,
    error_category: errorCategoryOf(ending),
    error_type: failure.type,
    error_message: releaseErrorMessage(failure, call.policy) ?? null,
    status_code: failure.status ?? null,
    end_reason: ending.reason,
    cancelled: ending.termination === 'aborted',
  });
}

function publishNode({ subject, scope, ending, error }: ScopeRun, phase: NodePhase): void {
  if (subject.kind !== 'node' || !scope) return;
  // Any error of the app's own would read as a provider's, so a category needs a sign of where it came from.
  const hasCategory = ending?.failure && (ending.reason !== 'provider_error' || ending.failure.status !== undefined);
  publish(
    subscriptionsTo(scope.invocation),
    ({ phases }) => phases.has(phase),
    scope.metadata.current,
    (metadata) =>
      new NodeEvent({
        ...scopeFields(scope.invocation.id, scope, metadata),
        phase,
        error: error ?? null,
        error_category: hasCategory ? errorCategoryOf(ending) : null,
      }),
  );
}
