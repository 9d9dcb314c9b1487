// Opens invocations and nodes, for the scope API and for graph libraries alike.
import type { Context } from '@opentelemetry/api';
import { randomUUID } from 'node:crypto';
import { runIn } from '../support/otel.ts';
import { endingOfError, FINISHED } from './ending.ts';
import { ScopeRun, scopeIn, withScope, type Metadata, type Scope } from './scope.ts';

export interface InvocationOptions {
  /** Names the invocation's span. */
  name?: string | undefined;
  /** A random UUID by default. */
  invocationId?: string | undefined;
  correlationId?: string | undefined;
  sessionId?: string | undefined;
  userId?: string | undefined;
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
      name: options.name,
      correlationId: options.correlationId ?? outer?.invocation.correlationId,
      sessionId: options.sessionId ?? outer?.invocation.sessionId,
      userId: options.userId ?? outer?.invocation.userId,
    },
    namespace: Object.freeze([]),
    attemptIndex: 0,
    fanOutIndex: undefined,
    branchName: undefined,
    metadata: { current: mergeMetadata(outer?.metadata.current, options.metadata) },
  };
  return new ScopeRun({ kind: 'invocation' }, withScope(context, scope));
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
  return new ScopeRun({ kind: 'node' }, withScope(context, scope));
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

/** Runs `body` in the scope, which ends when it returns or throws, or when the promise that it returns settles. */
export function runScope<T>(run: ScopeRun, body: () => T): T {
  const succeed = <Value>(value: Value): Value => (run.end(FINISHED), value);
  const fail = (error: unknown): never => {
    run.end(endingOfError(error), error);
    throw error;
  };
  let result: T;
  try {
    result = runIn(run.context, body);
  } catch (error) {
    return fail(error);
  }
  const promise = result as PromiseLike<unknown> | undefined;
  return typeof promise?.then === 'function' ? (promise.then(succeed, fail) as T) : succeed(result);
}

export function mergeMetadata(base: Metadata | undefined, added: Metadata | undefined): Metadata {
  return Object.freeze({ ...base, ...(frozenCopy({ ...added }, new Map(), 0) as Metadata) });
}

/** Plain data is copied, so that a later change by the app cannot reach a snapshot. Class instances are shared. */
function frozenCopy(value: unknown, copies: Map<unknown, unknown>, depth: number): unknown {
  const isPlain =
    Array.isArray(value) ||
    (typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype);
  if (!isPlain || depth > MAX_METADATA_DEPTH) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Record<string, unknown>;
  copies.set(value, copy);
  for (const key of Object.keys(copy)) copy[key] = frozenCopy(copy[key], copies, depth + 1);
  return Object.freeze(copy);
}
