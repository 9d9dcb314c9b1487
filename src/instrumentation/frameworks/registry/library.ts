// The Registry of `@llm-ports/core`: each call of its ports is an operation.
import type { CapturePolicy } from '../../../capture/policy.ts';
import { workIn } from '../../../core/context.ts';
import { signalOf } from '../../../core/error-endings.ts';
import { Operation } from '../../../core/operation.ts';
import { originIn, type Origin } from '../../../core/scope.ts';
import { now } from '../../../support/clock.ts';
import { guarded } from '../../../support/log.ts';
import { isThenable, type Method } from '../../../support/methods.ts';
import { activeContext } from '../../../support/otel.ts';
import { fields, shortText } from '../../../wire/json.ts';
import { portChat, portResult, portStructured, portText } from '../../../wire/llm-ports.ts';
import type { Wire } from '../../../wire/wire.ts';
import type { Library, ModuleExports, PatchableClass } from '../../library.ts';
import { tapInPlace } from '../../tap.ts';
import { LazyOperation, runWatched, watchResult } from '../../watch.ts';
import { hasMethods, wrapMethod, type Wrapper } from '../../wrap.ts';
import { watchSelection, type Selection } from './attempt.ts';

interface RegistryPort {
  registry: {
    instrumentation?: { capturePolicy?: Partial<CapturePolicy> };
    resolveTaskChain(taskType: string): string[];
  };
}

const STREAM_WIRES: Readonly<Record<string, Wire>> = {
  streamText: portText,
  streamStructured: portStructured,
  streamChat: portChat,
};
const RESULT_METHODS = ['generateText', 'generateStructured', 'runAgent', 'generateEmbedding', 'generateEmbeddings'];
const SELECTORS = ['selectViableChain', 'selectByAlias', 'selectModel'];

function patchRegistry({ prototype }: PatchableClass, exports: ModuleExports): boolean {
  if (!hasMethods(prototype, 'getPort', 'getEmbeddingsPort', 'resolveTaskChain', ...SELECTORS)) return false;
  const start = starterOf(exports);

  // The port classes are not exported, but a port is only a holder for its Registry, so an empty one reaches them.
  for (const getter of ['getPort', 'getEmbeddingsPort']) {
    const ports: object = Object.getPrototypeOf((prototype[getter] as Method).call({}));
    for (const method of Object.keys(STREAM_WIRES)) {
      wrapMethod(ports, method, (original, port, args) => {
        const origin = originIn();
        const watcher = new LazyOperation((at) => start(method, port, args[0], origin, at));
        const stream = original.apply(port, args);
        return guarded('watching a stream', () => tapInPlace(stream, watcher)) ?? stream;
      });
    }
    for (const method of RESULT_METHODS) {
      wrapMethod(ports, method, (original, port, args) => {
        const operation = guarded('starting an operation', () => start(method, port, args[0], originIn(), now()));
        if (!operation) return original.apply(port, args);
        const result = runWatched(operation, operation.context, () => original.apply(port, args));
        return guarded('watching a call', () => endWith(result, operation)) ?? result;
      });
    }
  }
  for (const selector of SELECTORS) wrapMethod(prototype, selector, watchSelector);
  return true;
}

function endWith(result: Promise<unknown>, operation: Operation): Promise<unknown> | undefined {
  if (!isThenable(result)) return void operation.responded(result, now());
  return watchResult(operation, result, (value, at) => operation.responded(value, at));
}

type Start = (method: string, port: RegistryPort, options: unknown, origin: Origin, at: number) => Operation;

function starterOf({ getObservabilityContext }: ModuleExports): Start {
  return (method, port, options, origin, at) => {
    const ids = fields((getObservabilityContext as Method | undefined)?.(port));
    const { taskType, forceProviderAlias, signal } = fields(options);
    const task = shortText(taskType) ?? 'general';
    const forced = shortText(forceProviderAlias);
    const wire = STREAM_WIRES[method];
    const plan = {
      method,
      source: { wire: wire ?? portResult, streamed: wire !== undefined, signal: signalOf(signal) },
      taskType: task,
      providerChain: forced ? [forced] : port.registry.resolveTaskChain(task),
      policy: port.registry.instrumentation?.capturePolicy,
      id: shortText(ids.operation_id),
      parentId: shortText(ids.parent_operation_id),
      conversationId: shortText(ids.conversation_id),
    };
    return new Operation(plan, origin, at);
  };
}

/** The Registry shows its attempts only through the adapter ports that it selects. */
const watchSelector: Wrapper = (select, self, args) => {
  const operation = workIn(activeContext());
  const selecting = select.apply(self, args);
  // Once an attempt has begun, a selection is the app's own, made from a tool or a hook.
  if (!(operation instanceof Operation) || operation.attempt || operation.ending) return selecting;
  const watch = (selection: Selection): Selection => watchSelection(selection, operation);
  const watchAll = (selected: Selection | Selection[]): Selection | Selection[] =>
    guarded('watching an adapter', () => (Array.isArray(selected) ? selected.map(watch) : watch(selected))) ?? selected;
  return guarded('watching an adapter', () => selecting.then(watchAll)) ?? selecting;
};

const FILES = ['dist/index.mjs', 'dist/index.cjs'];

export const registry: Library = {
  packageName: '@llm-ports/core',
  tested: ['0.1.0-alpha.34', '0.1.0-alpha.34'],
  entries: FILES,
  targets: [{ files: FILES, path: 'Registry', patch: patchRegistry }],
};
