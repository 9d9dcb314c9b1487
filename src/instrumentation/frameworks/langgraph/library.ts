// LangGraph.js: each run of a graph is an invocation, unless it is part of one.
import type { Context } from '@opentelemetry/api';
import { scopeIn, withScope } from '../../../core/scope.ts';
import { openInvocation, runScope } from '../../../core/scope-runs.ts';
import { guarded } from '../../../support/log.ts';
import { activeContext, runIn } from '../../../support/otel.ts';
import { fields, name } from '../../../wire/json.ts';
import { signalOf } from '../../clients/client-stream.ts';
import { watchTasks, type GraphRun } from './tasks.ts';
import type { Library, PatchableClass } from '../../library.ts';
import { ownerOf, wrapMethod, type Method } from '../../wrap.ts';

/** Every way to run a graph ends in this method, which settles when the graph does, whoever reads its stream. */
const RUN_METHOD = '_runLoop';

function patchGraph({ prototype }: PatchableClass): boolean {
  // The main exports have only subclasses of the class that runs graphs.
  const owner = ownerOf(prototype, RUN_METHOD);
  if (owner) wrapMethod(owner, RUN_METHOD, wrapRun);
  return owner !== undefined;
}

function wrapRun(original: Method): Method {
  return function (...args) {
    const body = (): unknown => original.apply(this, args);
    const enter = guarded('watching a graph', () => prepareRun(this, args[0]));
    return enter ? enter(body) : body();
  };
}

function prepareRun(graph: { name?: string }, run: GraphRun): (body: () => unknown) => unknown {
  const { configurable, runName, signal } = fields(run.config);
  const threadId = fields(configurable).thread_id;
  const sessionId = typeof threadId === 'number' ? String(threadId) : name(threadId);
  const context = activeContext();
  watchTasks(run);
  if (scopeIn(context)) return (body) => runIn(withDefaultSession(context, sessionId), body);
  const invocation = openInvocation(context, { name: name(runName) ?? name(graph.name), sessionId });
  return (body) => runScope(invocation, body, signalOf(signal));
}

function withDefaultSession(context: Context, sessionId: string | undefined): Context {
  const scope = scopeIn(context)!;
  return withScope(context, { ...scope, sessionId: scope.sessionId ?? sessionId });
}

const bothBuilds = (stem: string): string[] => [`dist/${stem}.js`, `dist/${stem}.cjs`];

export const langgraph: Library = {
  packageName: '@langchain/langgraph',
  tested: ['1.0.0', '1.7.5'],
  entries: bothBuilds('index'),
  targets: [
    { files: bothBuilds('pregel/index'), exportName: 'Pregel', path: ['CompiledStateGraph'], patch: patchGraph },
  ],
};
