import type { Context, ContextManager, MeterProvider, TracerProvider } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { AsyncLocalStorage } from 'node:async_hooks';

interface OtelGlobals {
  context?: ContextManager;
  trace?: TracerProvider;
  metrics?: MeterProvider;
}

const GLOBALS_KEY = Symbol.for('opentelemetry.js.api.1');
let carrier: AsyncLocalStorage<{ key: symbol; value: unknown }> | undefined;
let standbyManager: ContextManager | undefined;

/**
 * What any copy of the API has registered. Read directly, because our copy of the API ignores
 * providers that an older copy registered, as an app on SDK 2 does.
 */
export function otelGlobals(): OtelGlobals | undefined {
  return (globalThis as { [GLOBALS_KEY]?: OtelGlobals })[GLOBALS_KEY];
}

/** Scopes and attempts ride on context, so they need a manager even where no SDK has set one. */
function contextManager(): ContextManager {
  return otelGlobals()?.context ?? (standbyManager ??= new AsyncLocalStorageContextManager().enable());
}

export function activeContext(): Context {
  const context = contextManager().active();
  const carried = carrier?.getStore();
  return carried && context.getValue(carried.key) === undefined
    ? context.setValue(carried.key, carried.value)
    : context;
}

/** Gives the contexts under `work` a value, even those that other code starts from the root. */
export function runCarrying<T>(key: symbol, value: unknown, work: () => T): T {
  return (carrier ??= new AsyncLocalStorage()).run({ key, value }, work);
}

export function runIn<T>(context: Context, work: () => T): T {
  return contextManager().with(context, work);
}
