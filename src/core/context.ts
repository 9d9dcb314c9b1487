// The one context key that finds the open call, and through it the attempt or operation that work belongs to.
import { createContextKey, type Context } from '@opentelemetry/api';
import { activeContext } from '../support/otel.ts';
import type { Attempt } from './attempt.ts';
import type { Call } from './call.ts';
import type { Operation } from './operation.ts';

const WORK_KEY = createContextKey('streamscope.work');

export function workIn(context: Context): Call | Operation | undefined {
  return context.getValue(WORK_KEY) as Call | Operation | undefined;
}

export function withWork(context: Context, work: Call | Operation | undefined): Context {
  return context.setValue(WORK_KEY, work);
}

/** The attempt that work in `context` belongs to, if it is still under way. */
export function attemptIn(context: Context = activeContext()): Attempt | undefined {
  const attempt = workIn(context)?.summedIn;
  return attempt?.isUnderWay ? attempt : undefined;
}
