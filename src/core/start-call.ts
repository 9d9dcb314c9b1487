import type { Context } from '@opentelemetry/api';
import { Call, type CallRequest, type Witness } from './call.ts';
import { attemptIn } from './context.ts';
import { originIn } from './scope.ts';
import { findUnseen } from './unseen-calls.ts';

/** Where a client's or a socket's request becomes a call: one that is waiting for it, an attempt's next, or a direct one. */
export function startCall(by: Witness, request: CallRequest, body: unknown, context: Context, at: number): Call {
  const unseen = findUnseen(by, request, context);
  if (unseen?.reader.layer === 'client') return unseen;
  const attempt = unseen?.attempt ?? attemptIn(context);
  const joined = attempt?.join(by, request, body, unseen?.context ?? context, at);
  return joined ?? new Call(by, request, body, originIn(context), at);
}
