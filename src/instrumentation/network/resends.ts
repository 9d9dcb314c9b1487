// A client's own retries and a followed redirect are one call. Where no patch sees that call, a failed try is kept
// open for as long as its next one could take to come.
import { clearTimeout, setTimeout } from 'node:timers';
import type { Call, CallRequest } from '../../core/call.ts';
import type { SocketWitness } from '../../core/socket-witness.ts';
import { guarded } from '../../support/log.ts';
import { outsideApp } from '../../support/timers.ts';
import { retryAfterMs, type HeaderReader } from '../../wire/headers.ts';
import { count } from '../../wire/json.ts';
import { FAULT_PLACE } from './request-watcher.ts';

const GRACE_MS = 2000;
/** Stainless clients back off from half a second, AWS's up to twice that at first. Both double it at each try. */
const FIRST_BACKOFF_MS = 1000;
const MAX_WAIT_MS = 60_000;
const RETRIED_STATUSES = new Set([408, 409, 429]);
const REDIRECTS_WITH_BODY = new Set([307, 308]);

interface FailedTry {
  readonly witness: SocketWitness;
  /** 0 if the body was never sent. */
  readonly bodySize: number;
  readonly nextTry: number;
  readonly timer: NodeJS.Timeout;
}

const awaiting = new Set<FailedTry>();

/** Which try of a request this is, from 0, if its client says so: those made by Stainless and AWS do. */
function tryNumberOf(header: HeaderReader): number | undefined {
  const ofAws = /attempt=(\d+)/.exec(header('amz-sdk-request') ?? '')?.[1];
  return count(Number(ofAws ? Number(ofAws) - 1 : (header('x-stainless-retry-count') ?? NaN)));
}

/** Stainless clients enforce their timeout by aborting, and name it in whole seconds. */
export function isPastOwnTimeout(header: HeaderReader, elapsedMs: number): boolean {
  const timeoutMs = Number(header('x-stainless-timeout')) * 1000;
  return timeoutMs > 0 && elapsedMs >= timeoutMs * 0.9;
}

/** Says whether the request may be sent again. `status` is absent if it failed before any response. */
export function awaitResend(
  witness: SocketWitness,
  bodySize: number,
  requestHeader: HeaderReader,
  status: number | undefined,
  responseHeader: HeaderReader,
): boolean {
  const tryNumber = tryNumberOf(requestHeader);
  const isRedirect = status !== undefined && REDIRECTS_WITH_BODY.has(status);
  const isRetryable = status === undefined || status >= 500 || RETRIED_STATUSES.has(status);
  if (!isRedirect && (tryNumber === undefined || !isRetryable)) return false;
  const backoffMs = isRedirect ? 0 : (retryAfterMs(responseHeader) ?? FIRST_BACKOFF_MS * 2 ** tryNumber!);
  const giveUp = (): void => guarded(FAULT_PLACE, () => void (awaiting.delete(failed) && witness.settle()));
  const timer = outsideApp(() => setTimeout(giveUp, Math.min(backoffMs, MAX_WAIT_MS) + GRACE_MS).unref());
  const failed = { witness, bodySize, nextTry: (tryNumber ?? 0) + Number(!isRedirect), timer };
  awaiting.add(failed);
  return true;
}

/** The call that this request is the next try of. Identical requests may be taken for each other, which changes no count. */
export function takeAwaitingResend(request: CallRequest, bodySize: number, header: HeaderReader): Call | undefined {
  const tryNumber = tryNumberOf(header) ?? 0;
  for (const failed of awaiting) {
    const call = failed.witness.call!;
    const isSameBody = failed.bodySize === 0 || bodySize === 0 || failed.bodySize === bodySize;
    if (failed.nextTry !== tryNumber || !isSameBody || call.ending || call.request.method !== request.method) continue;
    clearTimeout(failed.timer);
    awaiting.delete(failed);
    return call;
  }
  return undefined;
}

/** For a process that may be frozen next: what has failed so far is reported now. */
export function stopAwaitingResends(): void {
  for (const { witness } of awaiting) guarded(FAULT_PLACE, () => witness.settle());
}
