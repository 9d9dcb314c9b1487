// Next.js listens before it runs `instrumentation`, and keeps requests waiting meanwhile. A cold start always has one.
import type { Context, TextMapGetter, TextMapPropagator } from '@opentelemetry/api';
import { channel } from 'node:diagnostics_channel';
import type { Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { host } from '../../core/host.ts';
import { replaceMethod } from '../../support/methods.ts';
import { otelGlobals } from '../../support/otel.ts';

/** Node has no public list of the requests that are under way. */
interface Handles {
  _getActiveHandles?(): (Socket & { server?: Server; _httpMessage?: ServerResponse | null })[];
}

/** Follows the requests that came before we did. Their clocks start now. */
export function adoptEarlyRequests(): void {
  const contexts = new WeakMap<object, Context>();
  let hasAny = false;
  for (const socket of (process as Handles)._getActiveHandles?.() ?? []) {
    const { server, _httpMessage: response } = socket;
    if (!server || !response?.req || response.headersSent) continue;
    const request = response.req;
    const stopListening = host.listen({ requestStarted: ({ context }) => contexts.set(request.headers, context) });
    channel('http.server.request.start').publish({ request, response, socket, server });
    stopListening();
    hasAny ||= contexts.has(request.headers);
  }
  if (hasAny) enterByHeaders(contexts);
}

/** Such a request is past the point where we enter its context. Next.js is about to ask the propagator for one, by its headers. */
function enterByHeaders(contexts: WeakMap<object, Context>): void {
  const { propagation } = otelGlobals() as { propagation?: TextMapPropagator };
  if (!propagation) return;
  const { extract } = propagation;
  const extractOrEnter = (context: Context, headers: object, getter: TextMapGetter): Context =>
    contexts.get(headers) ?? extract.call(propagation, context, headers, getter);
  host.installed(replaceMethod(propagation, 'extract', extractOrEnter));
}
