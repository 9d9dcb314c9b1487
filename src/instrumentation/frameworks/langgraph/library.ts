// LangGraph.js: each run of a graph is an invocation, unless it is part of one.
import type { Context } from '@opentelemetry/api';
import { signalOf } from '../../../core/error-endings.ts';
import { scopeIn, withScope } from '../../../core/scope.ts';
import { guarded } from '../../../support/log.ts';
import { activeContext, runIn } from '../../../support/otel.ts';
import { fields, shortText } from '../../../wire/json.ts';
import type { Library, PatchableClass } from '../../library.ts';
import { openInvocation, runScope } from '../../scope-runs.ts';
import { ownerOf, wrapMethod, type Wrapper } from '../../wrap.ts';
import { watchTasks, type GraphRun } from './tasks.ts';

/** Every way to run a graph ends in this method, which settles when the graph does, whoever reads its stream. */
const RUN_METHOD = '_runLoop';

function patchGraph({ prototype }: PatchableClass): boolean {
  // The main exports have only subclasses of the class that runs graphs.
  const owner = ownerOf(prototype, RUN_METHOD);
  if (owner) wrapMethod(owner, RUN_METHOD, wrapRun);
  return owner !== undefined;
}

const wrapRun: Wrapper = (original, self, args) => {
  const body = (): unknown => original.apply(self, args);
  const enter = guarded('watching a graph', () => prepareRun(self, args[0]));
  return enter ? enter(body) : body();
};

function prepareRun(graph: { name?: string }, run: GraphRun): (body: () => unknown) => unknown {
  const { configurable, runName, signal } = fields(run.config);
  const threadId = fields(configurable).thread_id;
  const sessionId = typeof threadId === 'number' ? String(threadId) : shortText(threadId);
  const context = activeContext();
  watchTasks(run);
  if (scopeIn(context)) return (body) => runIn(withDefaultSession(context, sessionId), body);
  const invocation = openInvocation(context, { name: shortText(runName) ?? shortText(graph.name), sessionId });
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
  targets: [{ files: bothBuilds('pregel/index'), exportName: 'Pregel', path: 'CompiledStateGraph', patch: patchGraph }],
};
