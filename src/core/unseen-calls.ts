// Finds the call that a client's or a socket's request belongs to, so that it counts once.
import { trace, type Context } from '@opentelemetry/api';
import { Roster, type Seat } from '../support/roster.ts';
import type { Call, CallRequest, Witness } from './call.ts';
import { attemptIn, workIn } from './context.ts';

/**
 * Calls whose request has not been seen. A `fetch` behind a queue, such as Bottleneck's, runs outside its caller's
 * context, and so do the model calls that only `ai`'s hooks announce. Those are matched by their model.
 */
const inContext = new Roster<Call>();
/** Only these can be the call of a patched client, which so need not go through the others. */
const outsideContext = new Roster<Call>();

function rosterOf(call: Call): Roster<Call> {
  return call.attempt?.plan.isOutsideContext ? outsideContext : inContext;
}

export function expectRequest(call: Call): Seat<Call> {
  return rosterOf(call).add(call);
}

export function stopExpecting(call: Call, seat: Seat<Call>): void {
  rosterOf(call).remove(seat);
}

/** The call of a patched client that a request made in `context` is a try of. */
export function clientCallIn(context: Context): Call | undefined {
  const work = workIn(context);
  if (!work || !('reader' in work)) return undefined;
  // It cannot be recognised until its body has been sent.
  if (work.isProvisional) work.requestSeen();
  return work.reader.layer === 'client' && work.awaitsRequest ? work : undefined;
}

/** The call that is waiting for this request though the context does not say so. */
export function findUnseen(by: Witness, request: CallRequest, context: Context): Call | undefined {
  if (outsideContext.isEmpty && (by.layer !== 'socket' || inContext.isEmpty)) return undefined;
  const attempt = attemptIn(context);
  if (attempt?.firstCall.isUnjoined && request.model === attempt.plan.request.model) return undefined;
  const unseen = [...(by.layer === 'socket' ? inContext.newestFirst() : []), ...outsideContext.newestFirst()];
  let found: Call | undefined;
  let bestFit = -1;
  for (const call of unseen) {
    if (!call.awaitsRequest || call.socket?.wasServed || !isSameRequest(call.request, request)) continue;
    const fit = fitOf(call, request, context);
    if (fit > bestFit || (fit === bestFit && call.startedAt <= found!.startedAt)) [found, bestFit] = [call, fit];
  }
  return found;
}

/** A first try is most likely of a call that has had none, and a further one of a call that has. The context breaks a tie. */
function fitOf(call: Call, request: CallRequest, context: Context): number {
  const isDue = (request.isResent === true) === (call.socket !== undefined);
  const isUnderSameSpan = trace.getSpan((call.attempt?.operation ?? call).origin.context) === trace.getSpan(context);
  return 2 * Number(isDue) + Number(isUnderSameSpan || workIn(context) === call);
}

function isSameRequest(expected: CallRequest, seen: CallRequest): boolean {
  const isSameServer = !expected.server || expected.server.address === seen.server?.address;
  return (
    seen.model !== undefined && expected.model === seen.model && expected.streamed === seen.streamed && isSameServer
  );
}
