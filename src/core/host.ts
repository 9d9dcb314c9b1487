import { logFault } from '../support/log.ts';
import type { Activity } from './response.ts';
import type { Attempt } from './attempt.ts';
import type { Call } from './call.ts';
import type { Operation } from './operation.ts';
import type { ScopeRun } from './scope.ts';

/** What each lifecycle step is about. Each `…Ended` comes exactly once for each `…Started`. */
interface Subjects {
  scopeStarted: ScopeRun;
  scopeEnded: ScopeRun;
  operationStarted: Operation;
  operationEnded: Operation;
  attemptStarted: Attempt;
  attemptEnded: Attempt;
  callStarted: Call;
  /** A client has claimed a provisional call, whose request is now the one on the wire. */
  callClaimed: Call;
  /** The server of a call has become known after its start. */
  callLocated: Call;
  callEnded: Call;
  /** A chunk went to the consumer, and the policy captures chunks. The subject describes it until the next one. */
  chunkDelivered: Activity;
  /** An output chunk came from the provider, and a listener has set the call's `reportsOutput`. */
  outputReceived: Call;
  /** The process is about to end, and all open work has been ended. */
  processEnding: undefined;
}

export type Listener = { readonly [Step in keyof Subjects]?: (subject: Subjects[Step]) => void };

const handlers: { [Step in keyof Subjects]: ((subject: Subjects[Step]) => void)[] } = {
  scopeStarted: [],
  scopeEnded: [],
  operationStarted: [],
  operationEnded: [],
  attemptStarted: [],
  attemptEnded: [],
  callStarted: [],
  callClaimed: [],
  callLocated: [],
  callEnded: [],
  chunkDelivered: [],
  outputReceived: [],
  processEnding: [],
};
const listening = new Set<Listener>();

/** Listeners hear each step in the order in which they were added. Adding one again does nothing. */
export function listen(listener: Listener): void {
  if (listening.has(listener)) return;
  listening.add(listener);
  for (const [step, handler] of Object.entries(listener)) handlers[step as keyof Subjects].push(handler as never);
}

export function announce<Step extends keyof Subjects>(step: Step, subject: Subjects[Step]): void {
  for (const handler of handlers[step]) {
    try {
      handler(subject);
    } catch (fault) {
      logFault(`recording ${step}`, fault);
    }
  }
}
