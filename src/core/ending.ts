import type { Fields } from '../wire/json.ts';
import { causesOf, describeFailure, errorName, type Failure } from './failure.ts';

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
const failed = (reason: ErrorReason, failure: Failure): Ending => ({ termination: 'error', reason, failure });

export const FINISHED: Ending = { termination: 'complete', reason: 'finished', failure: undefined };
export const CONSUMER_CLOSED = aborted('consumer_closed');
export const SIGNALLED = aborted('signal');
export const ABANDONED = aborted('abandoned');
export const SHUTDOWN = aborted('shutdown');
export const TRUNCATED = failed('truncated', { type: 'truncated' });
export const INVALID_RESPONSE = failed('provider_error', { type: 'invalid_response' });
export const TIMED_OUT = failed('transport_error', { type: 'timeout' });

const ABORT_NAME = /^(AbortError|APIUserAbortError)$/;
const TRANSPORT_NAME = /^(APIConnection\w*Error|\w*TimeoutError|FetchError|SocketError)$/;
const TRANSPORT_CODE =
  /^(ECONN\w+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|UND_ERR_\w+|ERR_(STREAM_PREMATURE_CLOSE|HTTP2_\w+|SSL_\w+|TLS_\w+))$/;
const TRANSPORT_MESSAGE = /^(terminated|fetch failed|Premature close|exception .* sending request)$/;
/** Old Anthropic clients raise an error frame as a connection error with this cause. */
const ERROR_FRAME_MESSAGE = /^SSE Error: /;
/** How `@google/genai` and Bedrock's client report a body that ends inside a frame. */
const CUT_FRAME_MESSAGE = /^(Incomplete JSON segment at the end$|Truncated event message received\.)/;

export function endingOfError(error: unknown): Ending {
  const chain = causesOf(error);
  const failure = describeFailure(error);
  const isErrorFrame = chain.some(({ message }) => typeof message === 'string' && ERROR_FRAME_MESSAGE.test(message));
  if (failure.status === undefined && !isErrorFrame) {
    if (chain.some(({ message }) => typeof message === 'string' && CUT_FRAME_MESSAGE.test(message))) return TRUNCATED;
    // Timeouts come first: clients enforce them by aborting, and wrap the abort.
    if (chain.some(isTransportFailure)) return failed('transport_error', failure);
    if (chain.some((link) => ABORT_NAME.test(errorName(link) ?? ''))) return SIGNALLED;
  }
  return failed('provider_error', failure);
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

export function signalOf(value: unknown): AbortSignal | undefined {
  return typeof value === 'object' && value !== null && 'aborted' in value ? (value as AbortSignal) : undefined;
}

export function endingOfSignal(signal: AbortSignal | undefined): Ending | undefined {
  return signal?.aborted ? (abortMeanings.get(signal)?.() ?? SIGNALLED) : undefined;
}
