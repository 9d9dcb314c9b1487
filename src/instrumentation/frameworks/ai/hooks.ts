// Our telemetry integration for Vercel's AI SDK. It needs no patch, so it works in a bundle too.
import { createContextKey } from '@opentelemetry/api';
import { CONSUMER_CLOSED, FINISHED, SIGNALLED, TIMED_OUT } from '../../../core/ending.ts';
import { endingOfSignal, isTimeout } from '../../../core/error-endings.ts';
import { host } from '../../../core/host.ts';
import { ScopeRun } from '../../../core/scope-run.ts';
import { now } from '../../../support/clock.ts';
import { guarded } from '../../../support/log.ts';
import { activeContext } from '../../../support/otel.ts';
import { fields, shortText, type Fields } from '../../../wire/json.ts';
import { runWatched, watchResult } from '../../watch.ts';
import { contextUnder, runModelCall } from './model-call.ts';
import { AiOperation, type CallSite } from './operation.ts';

type Execution = Fields & { execute(): PromiseLike<unknown> };

export const CALL_SITE_KEY = createContextKey('streamscope.ai-call-site');
const OURS = Symbol.for('streamscope.ai-telemetry');
/** Versions before 7 send no such id, and are left alone. */
const OPERATION_ID = /^ai\.((?:stream|generate)(?:Text|Object)|embed|embedMany)$/;

const operations = new Map<unknown, AiOperation>();

export const integration = {
  [OURS]: true,

  /** `ai` reads this once for each call, and holds the hook while the call can go on. Once that is collected, the call was abandoned. */
  get onStart(): (event: Fields) => void {
    const hook = (event: Fields): void => guarded('starting an operation', () => startOperation(event, hook));
    return hook;
  },

  executeLanguageModelCall(event: Execution): PromiseLike<unknown> {
    const operation = operations.get(event.callId);
    return operation ? runModelCall(operation, event, event, event.execute) : event.execute();
  },

  executeTool(event: Execution): PromiseLike<unknown> {
    const operation = operations.get(event.callId);
    return operation ? runTool(operation, event) : event.execute();
  },

  // No hook surrounds the calls of object and embedding models. These announce them, and the socket supplies the rest.
  onObjectStepStart: forUnwatchedModel((operation, event) => operation.expectModelCall(event, undefined)),
  onObjectStepEnd: forUnwatchedModel((operation, event) => operation.modelCallReturned(event, undefined)),
  onEmbedStart: forUnwatchedModel((operation, event) => operation.expectModelCall(event, batchOf(operation, event))),
  onEmbedEnd: forUnwatchedModel((operation, event) => operation.modelCallReturned(event, batchOf(operation, event))),

  onEnd: forOperation((operation, { error }) => {
    if (error) fail(operation, error);
    else if (!operation.site?.facts.endsWithResult) operation.endAs(FINISHED);
  }),
  onError: forOperation((operation, { error }) => fail(operation, error)),
  onAbort: forOperation((operation, { reason }) => {
    operation.endAs(endingOfSignal(operation.plan.source.signal) ?? (isTimeout(reason) ? TIMED_OUT : SIGNALLED));
  }),
};

/** `embedMany` runs several batches at once, and each try of one has the same array of values. */
function batchOf({ plan }: AiOperation, event: Fields): unknown {
  return plan.method === 'embedMany' ? event.values : undefined;
}

export function isOurs(candidate: unknown): boolean {
  return OURS in fields(candidate);
}

function startOperation(event: Fields, handle: object): void {
  const { callId } = event;
  const method = OPERATION_ID.exec(shortText(event.operationId) ?? '')?.[1];
  if (!host.isEnabled || !method || callId === undefined) return;
  const context = activeContext();
  const nearest = context.getValue(CALL_SITE_KEY) as CallSite | undefined;
  const site = nearest?.facts.method === method && !nearest.operation ? nearest : undefined;
  const operation = new AiOperation(method, event, site, context, forgetting(callId));
  operations.set(callId, operation);
  operation.abandonWith(handle);
}

// Apart from `startOperation`, so that the operation holds neither the event nor the handle.
function forgetting(callId: unknown): () => void {
  return () => operations.delete(callId);
}

function forOperation(hook: (operation: AiOperation, event: Fields) => void): (event: unknown) => void {
  return (event) => {
    const operation = operations.get(fields(event).callId);
    if (operation) guarded('following an operation', () => hook(operation, fields(event)));
  };
}

function forUnwatchedModel(hook: (operation: AiOperation, event: Fields) => void): (event: unknown) => void {
  return forOperation((operation, event) => operation.site?.facts.watchesModel || hook(operation, event));
}

function fail(operation: AiOperation, error: unknown): void {
  const at = now();
  // The library closes a stream that its consumer has just cancelled, and reports the error that this throws.
  const { code, message } = fields(error);
  const isEchoOfCancel = code === 'ERR_INVALID_STATE' && message === 'Invalid state: Controller is already closed';
  if (isEchoOfCancel && operation.site?.facts.cancelMeansLeaving) return operation.endAs(CONSUMER_CLOSED, at);
  operation.attempt?.failed(error, at);
  operation.endWithError(error, at);
}

function runTool(operation: AiOperation, { toolCall, toolCallId, execute }: Execution): PromiseLike<unknown> {
  const subject = { kind: 'tool' as const, name: shortText(fields(toolCall).toolName), callId: shortText(toolCallId) };
  const context = contextUnder(operation.context, operation.origin.scope);
  const run = guarded('starting a tool', () => new ScopeRun(subject, context, operation.settings));
  if (!run) return execute();
  const watcher = { failed: (error: unknown): void => run.end(operation.endingOf(error), error) };
  return watchResult(watcher, Promise.resolve(runWatched(watcher, run.context, execute)), () => run.end(FINISHED));
}
