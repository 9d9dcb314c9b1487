// Tells a node that failed because an LLM call did from one that failed on its own, say on a database.
import type { Ending } from '../../core/ending.ts';
import { causesOf } from '../../core/failure.ts';
import type { Invocation } from '../../core/scope.ts';
import type { ScopeView } from '../../core/views.ts';
import { errorCategoryOf } from './event-fields.ts';
import type { ErrorCategory } from './events.ts';

const MAX_REMEMBERED = 64;
const failedCalls = new WeakMap<Invocation, readonly Ending[]>();

export function rememberFailedCall(invocation: Invocation, ending: Ending): void {
  failedCalls.set(invocation, [...(failedCalls.get(invocation) ?? []), ending].slice(-MAX_REMEMBERED));
}

/** Routers and frameworks wrap a client's error, but keep it as a cause or quote its message. */
export function nodeErrorCategory({ origin: { scope }, ending, error }: ScopeView): ErrorCategory | null {
  if (!ending?.failure) return null;
  if (ending.termination === 'aborted') return 'cancelled';
  const messages = causesOf(error).map(({ message }) => (typeof message === 'string' ? message : ''));
  const cause = failedCalls
    .get(scope!.invocation)
    ?.findLast(({ failure }) => failure?.message && messages.some((message) => message.includes(failure.message!)));
  return cause ? errorCategoryOf(cause) : null;
}
