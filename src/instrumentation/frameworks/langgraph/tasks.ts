// Each try of a LangGraph task is a node. Only objects that live for one run are touched, never the app's graph.
import { TIMED_OUT } from '../../../core/ending.ts';
import { explainAbort, signalOf } from '../../../core/error-endings.ts';
import type { ScopeRun } from '../../../core/scope-run.ts';
import { scopeIn } from '../../../core/scope.ts';
import { guarded } from '../../../support/log.ts';
import { defineHidden, isThenable, type Method } from '../../../support/methods.ts';
import { activeContext } from '../../../support/otel.ts';
import { fields } from '../../../wire/json.ts';
import { openNode, runScope } from '../../scope-runs.ts';

interface Task {
  readonly name: string;
  /** `[PULL, node]` along an edge, `[PUSH, index]` for a `Send`, and `[PUSH, callerPath, …]` for a `task()`. */
  readonly path?: readonly unknown[];
  readonly retry_policy?: unknown;
  readonly timeout?: unknown;
  proc: { invoke: Method };
}

interface Loop {
  readonly config: unknown;
  readonly tasks: Record<string, Task>;
  acceptPush?: Method;
  scheduleErrorHandler?: Method;
}

export interface GraphRun {
  readonly config: unknown;
  readonly runner: { tick: Method };
  readonly loop: Loop;
}

const PUSH = '__pregel_push';
const STEP_SIGNALS = '__pregel_abort_signals';
const INTERNAL_NODES = new Set(['__start__', '__end__']);

export function watchTasks({ runner, loop }: GraphRun): void {
  const { tick } = runner;
  defineHidden(runner, 'tick', function (...args) {
    guarded('watching a graph step', () => watchStep(loop));
    return tick.apply(this, args);
  });

  // These add a task to a step that is under way: a `task()` of the functional API, and a node's error handler.
  const watchAdded = (task: unknown): void => {
    if (task) guarded('watching a graph task', () => watchTask(loop, task as Task, undefined));
  };
  for (const method of ['acceptPush', 'scheduleErrorHandler'] as const) {
    const add = loop[method];
    if (!add) continue;
    defineHidden(loop, method, function (...args) {
      const added: unknown = add.apply(this, args);
      if (isThenable(added)) guarded('watching a graph task', () => added.then(watchAdded, () => {}));
      else watchAdded(added);
      return added;
    });
  }
}

/** LangGraph has no named branches, so a node that an edge starts beside other work is a branch of its own name. */
function watchStep(loop: Loop): void {
  const nodes = Object.values(loop.tasks).filter((task) => !INTERNAL_NODES.has(task.name));
  for (const task of nodes) watchTask(loop, task, nodes.length > 1 && task.path?.[0] !== PUSH ? task.name : undefined);
}

function watchTask(loop: Loop, task: Task, branchName: string | undefined): void {
  const { name, path, proc } = task;
  const fanOutIndex = path?.[0] === PUSH && typeof path[1] === 'number' ? path[1] : undefined;
  let tries = 0;

  function openTry(): ScopeRun | undefined {
    // A node that is not retried itself keeps the index of the node around it.
    const attemptIndex = tries > 0 || task.retry_policy ? tries : undefined;
    tries++;
    const context = activeContext();
    return scopeIn(context) && openNode(context, { name, attemptIndex, fanOutIndex, branchName });
  }

  function invoke(...args: unknown[]): unknown {
    const body = (): unknown => proc.invoke(...args);
    const node = guarded('watching a graph task', openTry);
    if (!node) return body();
    const signal = signalOf(fields(args[1]).signal);
    if (signal && task.timeout) guarded('watching a graph task', () => explainTimeout(signal, loop.config));
    return runScope(node, body, signal);
  }
  task.proc = Object.create(proc, { invoke: { value: invoke } });
}

/** A node's own timeout aborts it with no reason. Any other cause aborts its step first. */
function explainTimeout(signal: AbortSignal, config: unknown): void {
  const stepSignal = signalOf(fields(fields(fields(config).configurable)[STEP_SIGNALS]).composedAbortSignal);
  signal.addEventListener('abort', () => {
    if (stepSignal?.aborted === false) explainAbort(signal, () => TIMED_OUT);
  });
}
