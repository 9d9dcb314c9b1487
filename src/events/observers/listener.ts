// Lifecycle → typed events.
import { randomUUID } from 'node:crypto';
import type { Call } from '../../core/call.ts';
import { releaseErrorMessage } from '../../capture/content.ts';
import { streamStats } from '../sinks/event-data.ts';
import type { Listener } from '../../core/host.ts';
import type { Operation } from '../../core/operation.ts';
import type { Metadata, ScopeRun } from '../../core/scope.ts';
import { deliverAtExit } from './queue.ts';
import { callFields, errorCategoryOf, finishReasonOf, outcomeFields, scopeFields } from './event-fields.ts';
import {
  LlmCompletionEvent,
  LlmFailedEvent,
  LlmTokenEvent,
  NodeEvent,
  type LlmEvent,
  type NodePhase,
} from './events.ts';
import { nodeErrorCategory, rememberFailedCall } from './node-errors.ts';
import { publish, subscriptionsTo, type Subscription } from './subscriptions.ts';

interface CallState {
  readonly id: string;
  tokenCount: number;
  content: string | null;
}

const states = new WeakMap<Call, CallState>();

export const observerListener: Listener = {
  scopeStarted: (run) => publishNode(run, 'started'),
  scopeEnded: (run) => publishNode(run, 'completed'),
  callStarted: askForOutput,
  callClaimed: askForOutput,
  outputReceived(call) {
    const { reasoning, text } = call.reading;
    if (reasoning) publishToken(call, 'reasoning', reasoning);
    if (text) publishToken(call, 'content', text);
  },
  callEnded(call) {
    const { origin, kind, ending } = call;
    if (kind === 'hollow') return;
    if (origin.scope && ending!.termination === 'error') rememberFailedCall(origin.scope.invocation, ending!);
    publish(origin, wantsAll, (metadata, tokens) => outcomeEvent(call, metadata, tokens));
  },
  processEnding: deliverAtExit,
};

const wantsAll = (): boolean => true;
const wantsTokens = ({ tokens }: Subscription): boolean => tokens;

/** A cumulative source repeats its whole answer in each chunk, so it has no deltas. */
function askForOutput(call: Call): void {
  const { streamed, wire } = call.request;
  call.reportsOutput = streamed && !wire.cumulative && subscriptionsTo(call.origin.scope?.invocation).some(wantsTokens);
}

function stateOf(call: Call): CallState {
  let state = states.get(call);
  if (!state) states.set(call, (state = { id: randomUUID(), tokenCount: 0, content: null }));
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
  const state = stateOf(call);
  const chunk_index = state.tokenCount++;
  if (delta_kind === 'content') state.content = (state.content ?? '') + delta;
  publish(
    call.origin,
    wantsTokens,
    (metadata) => new LlmTokenEvent(Object.assign(identityOf(call, metadata), { chunk_index, delta_kind, delta })),
  );
}

function outcomeEvent(call: Call, metadata: Metadata | null, tokens: boolean): LlmCompletionEvent | LlmFailedEvent {
  const outcome = outcomeFields(call, identityOf(call, metadata));
  const ending = call.ending!;
  const { failure } = ending;
  if (!failure) {
    const stats = streamStats(call);
    return new LlmCompletionEvent(
      Object.assign(outcome, {
        finish_reason: finishReasonOf(call),
        stream_stats: stats ? Object.freeze(stats) : null,
        output_content: tokens ? stateOf(call).content : null,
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

function publishNode(run: ScopeRun, phase: NodePhase): void {
  const { subject, scope, error } = run;
  if (subject.kind !== 'node' || !scope) return;
  publish(
    { scope, metadata: scope.metadata.current },
    ({ phases }) => phases.has(phase),
    (metadata) =>
      new NodeEvent({
        ...scopeFields(scope.invocation.id, scope, metadata),
        phase,
        error: error ?? null,
        error_category: nodeErrorCategory(run),
      }),
  );
}
