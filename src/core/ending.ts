import type { Fields } from '../wire/json.ts';
import { causesOf, describeFailure, errorName, type Failure } from './failure.ts';

export type Termination = 'complete' | 'aborted' | 'error';
export type AbortReason = 'consumer_closed' | 'signal' | 'abandoned' | 'shutdown';
export type ErrorReason = 'provider_error' | 'transport_error' | 'truncated';
export type EndReason = 'finished' | AbortReason | ErrorReason;

export interface Ending {
  readonly termination: Termination;
  readonly reason: EndReason;
  /** Present unless the ending is complete. */
  readonly failure: Failure | undefined;
}

// An abort reason is the app's own text, so nothing of it is kept.
const CANCELLED: Failure = { type: 'cancelled' };

export const FINISHED: Ending = { termination: 'complete', reason: 'finished', failure: undefined };
export const CONSUMER_CLOSED: Ending = { termination: 'aborted', reason: 'consumer_closed', failure: CANCELLED };
export const SIGNALLED: Ending = { termination: 'aborted', reason: 'signal', failure: CANCELLED };
export const ABANDONED: Ending = { termination: 'aborted', reason: 'abandoned', failure: CANCELLED };
export const SHUTDOWN: Ending = { termination: 'aborted', reason: 'shutdown', failure: CANCELLED };
export const TRUNCATED: Ending = { termination: 'error', reason: 'truncated', failure: { type: 'truncated' } };
export const INVALID_RESPONSE: Ending = {
  termination: 'error',
  reason: 'provider_error',
  failure: { type: 'invalid_response' },
};
export const TIMED_OUT: Ending = { termination: 'error', reason: 'transport_error', failure: { type: 'timeout' } };

const ABORT_NAME = /^(AbortError|APIUserAbortError)$/;
const TRANSPORT_NAME = /^(APIConnection\w*Error|\w*TimeoutError|FetchError|SocketError)$/;
const TRANSPORT_CODE =
  /^(ECONN\w+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|UND_ERR_\w+|ERR_(STREAM_PREMATURE_CLOSE|HTTP2_\w+|SSL_\w+|TLS_\w+))$/;
const TRANSPORT_MESSAGE = /^(terminated|fetch failed|Premature close|exception .* sending request)$/;
/** Old Anthropic clients raise an error frame as a connection error with this cause. */
const ERROR_FRAME_MESSAGE = /^SSE Error: /;
const CUT_FRAME_MESSAGE = /^(Incomplete JSON segment at the end$|Truncated event message received\.)/;

export function endingOfError(error: unknown): Ending {
  const chain = causesOf(error);
  const failure = describeFailure(error);
  const isErrorFrame = chain.some(({ message }) => typeof message === 'string' && ERROR_FRAME_MESSAGE.test(message));
  if (failure.status === undefined && !isErrorFrame) {
    if (chain.some(({ message }) => typeof message === 'string' && CUT_FRAME_MESSAGE.test(message))) return TRUNCATED;
    // Timeouts come first: clients enforce them by aborting, and wrap the abort.
    if (chain.some(isTransportFailure)) return { termination: 'error', reason: 'transport_error', failure };
    if (chain.some((link) => ABORT_NAME.test(errorName(link) ?? ''))) return SIGNALLED;
  }
  return { termination: 'error', reason: 'provider_error', failure };
}

function isTransportFailure(link: Fields): boolean {
  return (
    TRANSPORT_NAME.test(errorName(link) ?? '') ||
    (typeof link.code === 'string' && TRANSPORT_CODE.test(link.code)) ||
    (typeof link.message === 'string' && TRANSPORT_MESSAGE.test(link.message))
  );
}

const abortMeanings = new WeakMap<AbortSignal, () => Ending>();

/** Libraries also abort for reasons of their own, such as a timeout or a `break`. Their patch says so here. */
export function explainAbort(signal: AbortSignal, meaning: () => Ending): void {
  abortMeanings.set(signal, meaning);
}

export function endingOfSignal(signal: AbortSignal | undefined): Ending | undefined {
  return signal?.aborted ? (abortMeanings.get(signal)?.() ?? SIGNALLED) : undefined;
}

/** An abort throws whatever reason the app gave it, so the signal has the first word. */
export function endingOfThrow(error: unknown, signal: AbortSignal | undefined): Ending {
  return endingOfSignal(signal) ?? endingOfError(error);
}
