import * as api from '@opentelemetry/api';
import type { Undo } from '../support/methods.ts';
import { otelGlobals } from '../support/otel.ts';

/**
 * Runs `register`, and gives an undo for the globals that it set and that are still in place. The API refuses a
 * second registration, while its `disable()` removes anyone's.
 */
export function registerGlobals(register: () => void): Undo {
  const registered = (): Record<string, unknown> => ({ ...otelGlobals() });
  const before = registered();
  register();
  const after = registered();
  const apis = {
    trace: api.trace,
    metrics: api.metrics,
    logs: api.logs,
    context: api.context,
    propagation: api.propagation,
  };
  return () => {
    for (const [name, global] of Object.entries(apis))
      if (after[name] !== before[name] && after[name] === registered()[name]) global.disable();
  };
}
