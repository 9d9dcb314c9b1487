import { listen } from '../../core/host.ts';
import { scopeIn } from '../../core/scope.ts';
import { activeContext } from '../../support/otel.ts';
import type { Observer } from './queue.ts';
import { observerListener } from './listener.ts';
import { subscribe, type ObserverOptions } from './subscriptions.ts';

export interface ObserveOptions extends ObserverOptions {
  /** Observe one invocation only: the one with this id, or with `'current'`, the one that is running. */
  invocation?: 'current' | (string & {});
}

/** Delivers typed events to `observer` until the returned function is called. Events already queued still arrive. */
export function observe(observer: Observer, options: ObserveOptions = {}): () => void {
  const target = options.invocation === 'current' ? scopeIn(activeContext())?.invocation : options.invocation;
  if (options.invocation !== undefined && target === undefined) {
    throw new TypeError("streamscope: observe with invocation: 'current' must be called inside withInvocation");
  }
  listen(observerListener);
  return subscribe(observer, options, target);
}
