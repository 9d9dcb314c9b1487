// What a thrown error or an aborted signal means.
import { fields, type Fields } from '../wire/json.ts';
import { CONSUMER_CLOSED, failedWith, SIGNALLED, TIMED_OUT, TRUNCATED, type Ending } from './ending.ts';
import { causesOf, describeFailure, errorName, type Failure } from './failure.ts';

const ABORT_NAME = /^(AbortError|APIUserAbortError)$/;
const TIMEOUT_NAME = /TimeoutError$/;
/** axios gives its timeout a code, and no name of its own. */
const TIMEOUT_CODE = /^(ETIMEDOUT|ECONNABORTED)$/;
/** node-fetch, under `openai` 4. */
const TIMEOUT_TYPE = /^(request|body)-timeout$/;
const TRANSPORT_NAME = /^(APIConnection\w*Error|FetchError|SocketError)$/;
const TRANSPORT_CODE =
  /^(ECONN\w+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|UND_ERR_\w+|ERR_(STREAM_PREMATURE_CLOSE|HTTP2_\w+|SSL_\w+|TLS_\w+))$/;
const TRANSPORT_MESSAGE = /^(terminated|fetch failed|Premature close|exception .* sending request)$/;
const FRAME_ERROR_NAME = /^APIError$/;
/** Old Anthropic clients raise an error frame as a connection error with this cause. */
const ERROR_FRAME_MESSAGE = /^SSE Error: /;
/** How `@google/genai` and Bedrock's client report a body that ends inside a frame. */
const CUT_FRAME_MESSAGE = /^(Incomplete JSON segment at the end$|Truncated event message received\.)/;

export function endingOfError(error: unknown): Ending {
  const chain = causesOf(error);
  const failure = describeFailure(error);
  const has = (pattern: RegExp, part: (link: Fields) => unknown): boolean =>
    chain.map(part).some((text) => typeof text === 'string' && pattern.test(text));
  const says = (pattern: RegExp): boolean => has(pattern, (link) => link.message);
  // `openai` and Anthropic throw an error frame as an `APIError` that holds it.
  const isFrame = says(ERROR_FRAME_MESSAGE) || has(FRAME_ERROR_NAME, (link) => link.error && errorName(link));
  if (failure.status !== undefined || isFrame) return failedWith('provider_error', failure);
  if (says(CUT_FRAME_MESSAGE)) return TRUNCATED;
  // Timeouts come first: clients enforce them by aborting, and wrap the abort.
  if (isTimeout(error)) return timedOut(failure);
  const isTransport = has(TRANSPORT_NAME, errorName) || has(TRANSPORT_CODE, (link) => link.code);
  if (isTransport || says(TRANSPORT_MESSAGE)) return failedWith('transport_error', failure);
  return has(ABORT_NAME, errorName) ? SIGNALLED : failedWith('provider_error', failure);
}

/** A frame is the provider's word, whatever its code. Only a library passes on what was thrown, as an `Error`. */
export function endingOfErrorFrame(error: unknown): Ending {
  return error instanceof Error ? endingOfError(error) : failedWith('provider_error', describeFailure(error));
}

/** An error of the connection itself. Node's plain errors are told apart by their code. */
export function endingOfConnectionError(error: unknown): Ending {
  const failure = describeFailure(error);
  if (isTimeout(error)) return timedOut(failure);
  const isPlain = failure.type === 'Error' || failure.type === 'AggregateError';
  return failedWith('transport_error', { ...failure, type: isPlain ? (failure.code ?? failure.type) : failure.type });
}

/** The app or its client ended a request with `reason`. */
export function endingOfAbort(reason: unknown): Ending {
  if (isTimeout(reason)) return TIMED_OUT;
  return isLeaving(reason) ? CONSUMER_CLOSED : SIGNALLED;
}

export function isTimeout(error: unknown): boolean {
  const matches = (pattern: RegExp, value: unknown): boolean => typeof value === 'string' && pattern.test(value);
  return causesOf(error).some(
    (link) =>
      matches(TIMEOUT_NAME, errorName(link)) || matches(TIMEOUT_CODE, link.code) || matches(TIMEOUT_TYPE, link.type),
  );
}

/** All timeouts have one type, whichever layer enforced them. */
function timedOut(failure: Failure): Ending {
  return failedWith('transport_error', { ...failure, ...TIMED_OUT.failure });
}

/** What `fetch`, undici and Node's streams end a request with when its body is left. A signal's reason differs. */
export function isLeaving(reason: unknown): boolean {
  const { message, code, cause } = fields(reason);
  if (!reason || message === 'The operation was aborted.') return true;
  return code === 'UND_ERR_ABORTED' || code === 'ERR_STREAM_PREMATURE_CLOSE' || (code === 'ABORT_ERR' && !cause);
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
  if (!signal?.aborted) return undefined;
  return abortMeanings.get(signal)?.() ?? (isTimeout(signal.reason) ? TIMED_OUT : SIGNALLED);
}
