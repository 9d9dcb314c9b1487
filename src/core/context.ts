import { createContextKey, type Context } from '@opentelemetry/api';
import type { Attempt } from './attempt.ts';

const ATTEMPT_KEY = createContextKey('streamscope.attempt');

/** The attempt that work in `context` belongs to, if it is still under way. */
export function attemptIn(context: Context): Attempt | undefined {
  const attempt = context.getValue(ATTEMPT_KEY) as Attempt | undefined;
  return attempt?.isUnderWay ? attempt : undefined;
}

export function withAttempt(context: Context, attempt: Attempt): Context {
  return context.setValue(ATTEMPT_KEY, attempt);
}

export function withoutAttempt(context: Context): Context {
  return context.deleteValue(ATTEMPT_KEY);
}
