// The Registry of `@llm-ports/core`: each call of its ports is an operation.
import { createContextKey } from '@opentelemetry/api';
import { combinePolicies, type CapturePolicy } from '../../../capture/policy.ts';
import { settings } from '../../../config/settings.ts';
import { Operation } from '../../../core/operation.ts';
import { originIn, type Origin } from '../../../core/scope.ts';
import { LazyOperation, runWatched, watchResult } from '../../watch.ts';
import { tapInPlace } from '../../tap.ts';
import { now } from '../../../support/clock.ts';
import { guarded } from '../../../support/log.ts';
import { activeContext } from '../../../support/otel.ts';
import { fields, name } from '../../../wire/json.ts';
import { portChat, portResult, portStructured, portText } from '../../../wire/llm-ports.ts';
import type { Wire } from '../../../wire/wire.ts';
import { signalOf } from '../../clients/client-stream.ts';
import type { Library, ModuleExports, PatchableClass } from '../../library.ts';
import { watchSelection, type Selection } from './attempt.ts';
import { hasMethods, wrapMethod, type Method } from '../../wrap.ts';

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
const OPERATION_KEY = createContextKey('streamscope.registry-operation');

function patchRegistry({ prototype }: PatchableClass, exports: ModuleExports): boolean {
  if (!hasMethods(prototype, 'getPort', 'getEmbeddingsPort', 'resolveTaskChain', ...SELECTORS)) return false;
  const idsOf = exports.getObservabilityContext as ((port: object) => unknown) | undefined;
  const start = (method: string, port: RegistryPort, options: unknown, origin: Origin, at: number): Operation =>
    startOperation(method, port, options, idsOf?.(port), origin, at);

  // The port classes are not exported, but a port is only a holder for its Registry, so an empty one reaches them.
  for (const getter of ['getPort', 'getEmbeddingsPort']) {
    const ports: object = Object.getPrototypeOf((prototype[getter] as Method).call({}));
    for (const method of Object.keys(STREAM_WIRES)) {
      wrapMethod(
        ports,
        method,
        (original) =>
          function (...args) {
            const origin = originIn();
            return tapInPlace(
              original.apply(this, args),
              new LazyOperation((at) => start(method, this, args[0], origin, at)),
            );
          },
      );
    }
    for (const method of RESULT_METHODS) {
      wrapMethod(
        ports,
        method,
        (original) =>
          function (...args) {
            const operation = guarded('starting an operation', () => start(method, this, args[0], originIn(), now()));
            if (!operation) return original.apply(this, args);
            const result = runWatched(operation, operation.context, () => original.apply(this, args));
            return watchResult(operation, result, (value, at) => operation.responded(value, at));
          },
      );
    }
  }
  for (const selector of SELECTORS) wrapMethod(prototype, selector, wrapSelector);
  return true;
}

function startOperation(
  method: string,
  { registry }: RegistryPort,
  options: unknown,
  ids: unknown,
  origin: Origin,
  at: number,
): Operation {
  const { taskType, forceProviderAlias, signal } = fields(options);
  const task = name(taskType) ?? 'general';
  const forced = name(forceProviderAlias);
  const wire = STREAM_WIRES[method];
  const plan = {
    method,
    source: { wire: wire ?? portResult, streamed: wire !== undefined, signal: signalOf(signal) },
    taskType: task,
    providerChain: forced ? [forced] : registry.resolveTaskChain(task),
    policy: combinePolicies(settings().policy, registry.instrumentation?.capturePolicy),
    id: name(fields(ids).operation_id),
    parentId: name(fields(ids).parent_operation_id),
    conversationId: name(fields(ids).conversation_id),
  };
  const operation = new Operation(plan, origin, at);
  operation.context = operation.context.setValue(OPERATION_KEY, operation);
  return operation;
}

/** The Registry shows its attempts only through the adapter ports that it selects. */
function wrapSelector(select: Method): Method {
  return function (...args) {
    const operation = activeContext().getValue(OPERATION_KEY) as Operation | undefined;
    const selecting = select.apply(this, args);
    // Once an attempt has begun, a selection is the app's own, made from a tool or a hook.
    if (!operation || operation.attempt || operation.ending) return selecting;
    return selecting.then((selected: Selection | Selection[]) => {
      const watch = (selection: Selection): Selection => watchSelection(selection, operation);
      return (
        guarded('watching an adapter', () => (Array.isArray(selected) ? selected.map(watch) : watch(selected))) ??
        selected
      );
    });
  };
}

const FILES = ['dist/index.mjs', 'dist/index.cjs'];

export const registry: Library = {
  packageName: '@llm-ports/core',
  tested: ['0.1.0-alpha.34', '0.1.0-alpha.34'],
  entries: FILES,
  targets: [{ files: FILES, exportName: 'Registry', path: ['Registry'], patch: patchRegistry }],
};
