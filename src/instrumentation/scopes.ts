// Scopes describe the app's own control flow. They schedule nothing.
import type { Context } from '@opentelemetry/api';
import { metadataIn, scopeIn, type Metadata } from '../core/scope.ts';
import { warnOnce } from '../support/log.ts';
import { activeContext, runIn } from '../support/otel.ts';
import { forkScope, mergeMetadata, openInvocation, openNode, runScope, type InvocationOptions } from './scope-runs.ts';

export interface NodeOptions {
  /** Which try of the node this is, from 0. */
  attemptIndex?: number;
}

/** A client's own promise class does not survive a scope, so a promise comes back as a plain one. */
type Scoped<T> = T extends PromiseLike<infer Value> ? Promise<Value> : T;

/** Runs `body` as one invocation: a request, a job, a run of a graph. */
export function withInvocation<T>(body: () => T): Scoped<T>;
export function withInvocation<T>(options: InvocationOptions, body: () => T): Scoped<T>;
export function withInvocation<T>(...args: [() => T] | [InvocationOptions, () => T]): T {
  const [options = {}, body] = args.length === 1 ? [undefined, args[0]] : args;
  return runScope(openInvocation(activeContext(), options), body);
}

/** Runs `body` as a named step. A node inside a node extends its namespace. */
export function withNode<T>(name: string, body: () => T): Scoped<T>;
export function withNode<T>(name: string, options: NodeOptions, body: () => T): Scoped<T>;
export function withNode<T>(name: string, ...args: [() => T] | [NodeOptions, () => T]): T {
  const [options, body] = args.length === 1 ? [undefined, args[0]] : args;
  return inSomeInvocation((context) =>
    runScope(openNode(context, { name, attemptIndex: options?.attemptIndex }), body),
  );
}

/** Like `Promise.all(items.map(body))`, with each instance's index as its `fan_out_index`. */
export function fanOut<Item, T>(items: Iterable<Item>, body: (item: Item, index: number) => T): Promise<Awaited<T>[]> {
  return inSomeInvocation((context) =>
    Promise.all(
      Array.from(items, async (item, index) => runIn(forkScope(context, index, undefined), () => body(item, index))),
    ),
  );
}

/** Runs all branches at once, each with its key as its `branch_name`, and resolves to their results by key. */
export async function parallel<Branches extends Record<string, () => unknown>>(
  branches: Branches,
): Promise<{ [Name in keyof Branches]: Awaited<ReturnType<Branches[Name]>> }> {
  const run = (context: Context, name: string): unknown => runIn(forkScope(context, undefined, name), branches[name]!);
  const results = await inSomeInvocation((context) =>
    Promise.all(Object.keys(branches).map(async (name) => [name, await run(context, name)])),
  );
  return Object.fromEntries(results);
}

/** Adds entries to the metadata of what follows in this invocation. Inside a fan-out instance or a branch, they stay there. */
export function setInvocationMetadata(entries: Metadata): void {
  const cell = scopeIn(activeContext())?.metadata;
  if (cell) cell.current = mergeMetadata(cell.current, entries);
  else warnOnce('setInvocationMetadata has no effect outside withInvocation.');
}

/** The metadata in force here, frozen. In an observer it is that of the event's scope, as it is now. */
export function getInvocationMetadata(): Metadata {
  return metadataIn(activeContext())?.current ?? Object.freeze({});
}

function inSomeInvocation<T>(body: (context: Context) => T): T {
  const context = activeContext();
  if (scopeIn(context)) return body(context);
  const run = openInvocation(context, {});
  return runScope(run, () => body(run.context));
}
