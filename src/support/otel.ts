import type { Context, ContextManager, MeterProvider, TracerProvider } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';

interface OtelGlobals {
  context?: ContextManager;
  trace?: TracerProvider;
  metrics?: MeterProvider;
}

const GLOBALS_KEY = Symbol.for('opentelemetry.js.api.1');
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
  return contextManager().active();
}

export function runIn<T>(context: Context, work: () => T): T {
  return contextManager().with(context, work);
}
