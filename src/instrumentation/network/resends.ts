// A client's own retries and a followed redirect are one call. Where no patch sees that call, a failed try is kept
// open for as long as its next one could take to come.
import { trace, type Context } from '@opentelemetry/api';
import type { Call, CallRequest } from '../../core/call.ts';
import { loop } from '../../core/heartbeat.ts';
import type { SocketWitness } from '../../core/socket-witness.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import type { Undo } from '../../support/methods.ts';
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

export interface SentRequest {
  readonly path: string;
  readonly header: HeaderReader;
  /** 0 if the body was never sent. */
  readonly bodySize: number;
}

interface FailedTry {
  readonly witness: SocketWitness;
  readonly bodySize: number;
  /** The path that a redirect leads to. */
  readonly location: string | undefined;
  readonly nextTry: number;
  readonly timer: NodeJS.Timeout;
  /** How many requests under way may turn out to be the next try. */
  holdCount: number;
}

const awaiting = new Set<FailedTry>();

/** Which try of a request this is, from 0, if its client says so: those made by Stainless and AWS do. */
export function tryNumberOf(header: HeaderReader): number | undefined {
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
  { path, header, bodySize }: SentRequest,
  status: number | undefined,
  responseHeader: HeaderReader,
): boolean {
  const tryNumber = tryNumberOf(header);
  const isRedirect = status !== undefined && REDIRECTS_WITH_BODY.has(status);
  const isRetryable = status === undefined || status >= 500 || RETRIED_STATUSES.has(status);
  if (!isRedirect && (tryNumber === undefined || !isRetryable)) return false;
  const backoffMs = isRedirect ? 0 : (retryAfterMs(responseHeader) ?? FIRST_BACKOFF_MS * 2 ** tryNumber!);
  const waitMs = Math.min(backoffMs, MAX_WAIT_MS) + GRACE_MS;
  const timer = outsideApp(() => setTimeout(() => guarded(FAULT_PLACE, () => giveUp(failed)), waitMs).unref());
  const location = isRedirect ? URL.parse(responseHeader('location') ?? '', `http://host${path}`)?.pathname : undefined;
  const nextTry = (tryNumber ?? 0) + Number(!isRedirect);
  const failed: FailedTry = { witness, bodySize, location, nextTry, timer, holdCount: 0 };
  awaiting.add(failed);
  return true;
}

function giveUp(failed: FailedTry): void {
  // A process that was blocked has kept the client from its next try too.
  if (failed.holdCount > 0 || loop.lateByAt(now()) >= GRACE_MS / 2) failed.timer.refresh();
  else if (awaiting.delete(failed)) failed.witness.settle();
}

/** A request is recognised only once it has connected and sent its body. Until then, the tries that it may follow stay open. */
export function holdAwaitingResends(path: string, header: HeaderReader): Undo | undefined {
  if (awaiting.size === 0) return undefined;
  const held = [...awaiting].filter((failed) => mayFollow(failed, path, header));
  for (const failed of held) failed.holdCount++;
  return () => held.forEach((failed) => failed.holdCount--);
}

function mayFollow({ nextTry, location }: FailedTry, path: string, header: HeaderReader): boolean {
  return nextTry === (tryNumberOf(header) ?? 0) && (location ?? path) === path;
}

/** The call that this request is the next try of. Identical requests in one trace may be taken for each other, which changes no count. */
export function takeAwaitingResend(request: CallRequest, sent: SentRequest, context: Context): Call | undefined {
  const tries = [...awaiting].filter((failed) => isNextTry(failed, request, sent));
  const traceId = trace.getSpanContext(context)?.traceId;
  const failed =
    tries.find(({ witness }) => trace.getSpanContext(witness.call!.origin.context)?.traceId === traceId) ?? tries[0];
  if (!failed) return undefined;
  clearTimeout(failed.timer);
  awaiting.delete(failed);
  return failed.witness.call;
}

function isNextTry(failed: FailedTry, request: CallRequest, { path, bodySize, header }: SentRequest): boolean {
  const { ending, request: earlier } = failed.witness.call!;
  if (ending || !mayFollow(failed, path, header) || earlier.method !== request.method) return false;
  return failed.bodySize === 0 || bodySize === 0 || (failed.bodySize === bodySize && earlier.model === request.model);
}

/** For a process that may be frozen next: what has failed so far is reported now. */
export function stopAwaitingResends(): void {
  for (const { witness } of awaiting) guarded(FAULT_PLACE, () => witness.settle());
}
