import type { Failure } from './failure.ts';

export type Termination = 'complete' | 'aborted' | 'error';
type AbortReason = 'consumer_closed' | 'signal' | 'abandoned' | 'shutdown';
type ErrorReason = 'provider_error' | 'transport_error' | 'truncated';
export type EndReason = 'finished' | AbortReason | ErrorReason;

export interface Ending {
  readonly termination: Termination;
  readonly reason: EndReason;
  /** Present unless the ending is complete. */
  readonly failure: Failure | undefined;
}

// An abort reason is the app's own text, so nothing of it is kept.
const aborted = (reason: AbortReason): Ending => ({ termination: 'aborted', reason, failure: { type: 'cancelled' } });
export const failedWith = (reason: ErrorReason, failure: Failure): Ending => ({
  termination: 'error',
  reason,
  failure,
});

export const FINISHED: Ending = { termination: 'complete', reason: 'finished', failure: undefined };
export const CONSUMER_CLOSED = aborted('consumer_closed');
export const SIGNALLED = aborted('signal');
export const ABANDONED = aborted('abandoned');
export const SHUTDOWN = aborted('shutdown');
export const TRUNCATED = failedWith('truncated', { type: 'truncated' });
export const INVALID_RESPONSE = failedWith('provider_error', { type: 'invalid_response' });
export const TIMED_OUT = failedWith('transport_error', { type: 'timeout' });
