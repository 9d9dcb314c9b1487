import * as api from '@opentelemetry/api';
import type { Undo } from '../support/methods.ts';
import { otelGlobals } from '../support/otel.ts';

const GLOBALS = ['trace', 'metrics', 'logs', 'context', 'propagation'] as const;
type Registered = Partial<Record<(typeof GLOBALS)[number], unknown>>;

/**
 * Runs `register`, and gives an undo for the globals that it set and that are still in place. The API refuses a
 * second registration, while its `disable()` removes anyone's.
 */
export function registerGlobals(register: () => void): Undo {
  const registered = (): Registered => ({ ...otelGlobals() });
  const before = registered();
  register();
  const after = registered();
  return () => {
    for (const name of GLOBALS)
      if (after[name] !== before[name] && after[name] === registered()[name]) api[name].disable();
  };
}
