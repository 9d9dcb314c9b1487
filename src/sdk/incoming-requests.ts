import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { listVariable } from '../config/environment.ts';
import { host } from '../core/host.ts';
import { guarded } from '../support/log.ts';

const REQUEST_CHANNEL = 'http.server.request.start';

/**
 * Node publishes to this channel just before it emits a request, so even the first is traced, and a process
 * that serves none loads nothing. Returns a function that ends the spans still open.
 */
export function traceRequestsOnceServing(): () => void {
  let endOpen: (() => void) | undefined;
  function onFirstRequest(): void {
    unsubscribe(REQUEST_CHANNEL, onFirstRequest);
    endOpen = guarded('tracing HTTP requests', () =>
      (require('./http-instrumentation.ts') as typeof import('./http-instrumentation.ts')).traceIncomingRequests(),
    );
  }
  const isOff =
    listVariable('OTEL_NODE_DISABLED_INSTRUMENTATIONS')?.includes('http') ||
    listVariable('OTEL_NODE_ENABLED_INSTRUMENTATIONS')?.includes('http') === false;
  if (!isOff) subscribe(REQUEST_CHANNEL, onFirstRequest);
  host.installed(() => unsubscribe(REQUEST_CHANNEL, onFirstRequest));
  return () => endOpen?.();
}
