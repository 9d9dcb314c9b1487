// Opens invocations and nodes, for the scope API and for graph libraries alike.
import type { Context } from '@opentelemetry/api';
import { FINISHED } from '../core/ending.ts';
import { endingOfThrow } from '../core/evidence.ts';
import { ScopeRun } from '../core/scope-run.ts';
import { scopeIn, withScope, type Metadata, type Scope } from '../core/scope.ts';
import { guarded } from '../support/log.ts';
import { isThenable } from '../support/methods.ts';
import { runIn } from '../support/otel.ts';
import { randomUUID } from '../support/uuid.ts';
import { shortText } from '../wire/json.ts';
import { mergeLabels, type AppLabels } from './app-labels.ts';
import { isControlFlow } from './frameworks/langgraph/control-flow.ts';

export interface InvocationOptions {
  /** Names the invocation's span. */
  name?: string | undefined;
  /** A random UUID by default. */
  invocationId?: string | undefined;
  correlationId?: string | undefined;
  sessionId?: string | undefined;
  userId?: string | undefined;
  /** For the calls inside that have no task type of their own. */
  taskType?: string | undefined;
  /** Go on the metrics and spans of the calls inside. Use few values, and never an id. */
  labels?: AppLabels | undefined;
  /** For observers only. It is never exported. */
  metadata?: Metadata | undefined;
}

export interface NodePlace {
  readonly name: string;
  readonly attemptIndex?: number | undefined;
  readonly fanOutIndex?: number | undefined;
  readonly branchName?: string | undefined;
}

const MAX_METADATA_DEPTH = 16;

/** An invocation inside another is a new one, and inherits what it does not set itself. */
export function openInvocation(context: Context, options: InvocationOptions): ScopeRun {
  const outer = scopeIn(context);
  const scope: Scope = {
    invocation: {
      id: options.invocationId ?? randomUUID(),
      correlationId: options.correlationId ?? outer?.invocation.correlationId,
      userId: options.userId ?? outer?.invocation.userId,
      taskType: shortText(options.taskType) ?? outer?.invocation.taskType,
      labels: mergeLabels(outer?.invocation.labels, options.labels),
    },
    sessionId: options.sessionId ?? outer?.sessionId,
    namespace: Object.freeze([]),
    attemptIndex: 0,
    fanOutIndex: undefined,
    branchName: undefined,
    metadata: { current: mergeMetadata(outer?.metadata.current, options.metadata) },
  };
  return new ScopeRun({ kind: 'invocation', name: options.name }, withScope(context, scope));
}

/** `context` must be inside an invocation. */
export function openNode(context: Context, { name, attemptIndex, fanOutIndex, branchName }: NodePlace): ScopeRun {
  const isConcurrent = fanOutIndex !== undefined || branchName !== undefined;
  const outer = scopeIn(isConcurrent ? forkScope(context, fanOutIndex, branchName) : context)!;
  const scope = {
    ...outer,
    namespace: Object.freeze([...outer.namespace, name]),
    attemptIndex: attemptIndex ?? outer.attemptIndex,
  };
  return new ScopeRun({ kind: 'node', name }, withScope(context, scope));
}

/** One of several concurrent lines of work. Metadata that it sets stays its own. */
export function forkScope(context: Context, fanOutIndex: number | undefined, branchName: string | undefined): Context {
  const outer = scopeIn(context)!;
  return withScope(context, {
    ...outer,
    fanOutIndex: fanOutIndex ?? outer.fanOutIndex,
    branchName: branchName ?? outer.branchName,
    metadata: { ...outer.metadata },
  });
}

/**
 * Runs `body` in the scope, which ends when it returns or throws, or when the promise that it returns settles.
 * Once `signal` has aborted, whatever it throws is a cancellation.
 */
export function runScope<T>(run: ScopeRun, body: () => T, signal?: AbortSignal): T {
  const succeed = <Value>(value: Value): Value => (run.end(FINISHED), value);
  const fail = (error: unknown): never => {
    guarded('reading an error', () => {
      if (isControlFlow(error)) run.end(FINISHED);
      else run.end(endingOfThrow(error, signal), error);
    });
    throw error;
  };
  return runIn(run.context, () => {
    let result: T;
    try {
      result = body();
    } catch (error) {
      return fail(error);
    }
    if (!isThenable(result)) return succeed(result);
    // Inside the context, because some thenables start their work only when they are awaited.
    const settled = Promise.resolve(result).then(succeed, fail);
    // A promise that is collected unsettled can never end the scope.
    run.abandonWith(settled);
    return settled as T;
  });
}

export function mergeMetadata(base: Metadata | undefined, added: Metadata | undefined): Metadata {
  return Object.freeze({ ...base, ...(frozenCopy({ ...added }, new Map(), 0) as Metadata) });
}

/** Plain data is copied, so that a later change by the app cannot reach a snapshot. Class instances are shared. */
function frozenCopy(value: unknown, copies: Map<unknown, unknown>, depth: number): unknown {
  const isPlain =
    Array.isArray(value) ||
    (typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value)));
  if (!isPlain || depth > MAX_METADATA_DEPTH) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Record<string, unknown>;
  copies.set(value, copy);
  for (const key of Object.keys(copy)) copy[key] = frozenCopy(copy[key], copies, depth + 1);
  return Object.freeze(copy);
}
