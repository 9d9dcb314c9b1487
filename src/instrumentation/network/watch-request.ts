import { createContextKey, type Context } from '@opentelemetry/api';
import { workIn } from '../../core/context.ts';
import { host } from '../../core/host.ts';
import { activeContext } from '../../support/otel.ts';
import { endpointAt } from '../../wire/endpoints.ts';
import { serverOf } from '../../wire/providers.ts';
import { hasPendingResponses, watchRetrieval } from './background.ts';
import { Exchange } from './exchange.ts';
import type { OutgoingRequest, RequestWatcher } from './request-watcher.ts';

const MUTED_KEY = createContextKey('streamscope.muted');
const PROXIED_TARGET = /^(https?:\/\/[^/?]+)(.*)$/is;

/** Requests made in this context give no call of their own. */
export function withSocketMuted(context: Context): Context {
  return context.setValue(MUTED_KEY, workIn(context) ?? true);
}

/** A request through a forward proxy has a whole URL as its target. Any other gives nothing. */
export function splitProxiedTarget(target: string): { origin: string; target: string } | undefined {
  const parts = target[0] === '/' ? null : PROXIED_TARGET.exec(target);
  return parts ? { origin: parts[1]!, target: parts[2]! } : undefined;
}

/** The watcher for a request that may be an LLM call. Any other request gets none, and is not looked at again. */
export function watchRequest(request: OutgoingRequest): RequestWatcher | undefined {
  const { method, target } = request;
  if (!host.isEnabled || (method !== 'POST' && !(method === 'GET' && hasPendingResponses()))) return undefined;
  const { origin, target: pathAndQuery } = splitProxiedTarget(target) ?? request;
  const queryAt = pathAndQuery.indexOf('?');
  const path = queryAt === -1 ? pathAndQuery : pathAndQuery.slice(0, queryAt);
  if (method === 'GET') return watchRetrieval(path);
  const endpoint = endpointAt(path);
  if (!endpoint) return undefined;
  const context = activeContext();
  // A call that began inside the muted one is not muted.
  if (context.getValue(MUTED_KEY) === (workIn(context) ?? true)) return undefined;
  return new Exchange(endpoint, { path, server: serverOf(origin), header: request.header }, context);
}
