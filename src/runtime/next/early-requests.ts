// Next.js listens before it runs `instrumentation`, and keeps requests waiting meanwhile. A cold start always has one.
import type { Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { followRequest, isServerTracingOff } from '../../instrumentation/server/http-server.ts';
import { enterLater } from '../../instrumentation/server/next-context.ts';

/** Node has no public list of the requests that are under way. */
interface Handles {
  _getActiveHandles?(): (Socket & { server?: Server; _httpMessage?: ServerResponse | null })[];
}

/** Follows the requests that came before we did. Their clocks start now. */
export function adoptEarlyRequests(): void {
  if (isServerTracingOff()) return;
  for (const socket of (process as Handles)._getActiveHandles?.() ?? []) {
    const { server, _httpMessage: response } = socket;
    if (!server || !response?.req || response.headersSent) continue;
    // A middleware that has wrapped `write` holds the method from before ours, and its writes would look withheld.
    if (Object.hasOwn(response, 'write')) continue;
    const request = response.req;
    const record = followRequest({ request, response, server });
    if (!record) continue;
    record.seenLate();
    enterLater(request.headers, record.context);
  }
}
