// The context keys that find the open call, through it its attempt or operation, and the request that they serve.
import { createContextKey, type Context } from '@opentelemetry/api';
import { withValue } from '../support/light-context.ts';
import { activeContext } from '../support/otel.ts';
import type { Attempt } from './attempt.ts';
import type { Call } from './call.ts';
import type { Operation } from './operation.ts';
import type { ServedRequest } from './served-request.ts';

const WORK_KEY = createContextKey('streamscope.work');

export const SERVED_KEY = createContextKey('streamscope.served');

export function servedIn(context: Context): ServedRequest | undefined {
  return context.getValue(SERVED_KEY) as ServedRequest | undefined;
}

export function withServed(context: Context, served: ServedRequest): Context {
  return withValue(context, SERVED_KEY, served);
}

export function workIn(context: Context): Call | Operation | undefined {
  return context.getValue(WORK_KEY) as Call | Operation | undefined;
}

export function withWork(context: Context, work: Call | Operation | undefined): Context {
  return withValue(context, WORK_KEY, work);
}

/** The attempt that work in `context` belongs to, if it is still under way. */
export function attemptIn(context: Context = activeContext()): Attempt | undefined {
  const attempt = workIn(context)?.summedIn;
  return attempt?.isUnderWay ? attempt : undefined;
}
