// A client's own retries and a followed redirect are one call. Where no patch sees that call, a failed try is kept
// open for as long as its next one could take to come.
import { trace, type Context } from '@opentelemetry/api';
import type { Call, CallRequest } from '../../core/call.ts';
import { servedIn } from '../../core/context.ts';
import { loop } from '../../core/heartbeat.ts';
import type { SocketWitness } from '../../core/socket-witness.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import type { Undo } from '../../support/methods.ts';
import { activeContext } from '../../support/otel.ts';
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
  readonly traceId: string | undefined;
  /** The requests that were under way when its time ran out, and may turn out to be the next try. */
  heldBy?: readonly UnrecognisedRequest[];
}

interface UnrecognisedRequest {
  readonly path: string;
  readonly tryNumber: number;
}

/** By the number of their next try. In an outage there are thousands, which a new call must not have to go through. */
const awaiting = new Map<number, Set<FailedTry>>();
const underWay = new Set<UnrecognisedRequest>();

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
  const traceId = trace.getSpanContext(witness.call!.origin.context)?.traceId;
  const failed: FailedTry = { witness, bodySize, location, nextTry, timer, traceId };
  awaiting.set(nextTry, (awaiting.get(nextTry) ?? new Set<FailedTry>()).add(failed));
  return true;
}

function giveUp(failed: FailedTry): void {
  // A process that was blocked has kept the client from its next try too.
  if (loop.lateByAt(now()) >= GRACE_MS / 2) return void failed.timer.refresh();
  // Only the requests that began before its time ran out keep it open. Otherwise steady traffic would do so for ever.
  failed.heldBy ??= [...underWay].filter(
    ({ path, tryNumber }) => failed.nextTry === tryNumber && leadsTo(failed, path),
  );
  if (failed.heldBy.some((request) => underWay.has(request))) failed.timer.refresh();
  else if (stopAwaiting(failed)) failed.witness.settle();
}

function stopAwaiting(failed: FailedTry): boolean {
  const tries = awaiting.get(failed.nextTry);
  const wasAwaiting = tries?.delete(failed) === true;
  if (tries?.size === 0) awaiting.delete(failed.nextTry);
  return wasAwaiting;
}

/** A request is recognised only once it has connected and sent its body. Until then, the tries that it may follow stay open. */
export function holdAwaitingResends(path: string, header: HeaderReader): Undo | undefined {
  if (awaiting.size === 0) return undefined;
  const request = { path, tryNumber: tryNumberOf(header) ?? 0 };
  if (!awaiting.has(request.tryNumber)) return undefined;
  underWay.add(request);
  return () => void underWay.delete(request);
}

function leadsTo({ location }: FailedTry, path: string): boolean {
  return (location ?? path) === path;
}

/** The call that this request is the next try of. Identical requests in one trace may be taken for each other, which changes no count. */
export function takeAwaitingResend(request: CallRequest, sent: SentRequest, context: Context): Call | undefined {
  const traceId = trace.getSpanContext(context)?.traceId;
  let found: FailedTry | undefined;
  for (const failed of awaiting.get(tryNumberOf(sent.header) ?? 0) ?? []) {
    const isInTrace = failed.traceId === traceId;
    if ((found && !isInTrace) || !isNextTry(failed, request, sent)) continue;
    found = failed;
    if (isInTrace) break;
  }
  if (!found) return undefined;
  clearTimeout(found.timer);
  stopAwaiting(found);
  return found.witness.call;
}

function isNextTry(failed: FailedTry, request: CallRequest, { path, bodySize }: SentRequest): boolean {
  const { ending, request: earlier } = failed.witness.call!;
  if (ending || !leadsTo(failed, path) || earlier.method !== request.method) return false;
  return failed.bodySize === 0 || bodySize === 0 || (failed.bodySize === bodySize && earlier.model === request.model);
}

/**
 * For a process that may be frozen next: what has failed so far is reported now. A try under another request that is
 * still being served is left, since that request keeps the process running and its client may yet retry.
 */
export function stopAwaitingResends(): void {
  const flushing = servedIn(activeContext());
  for (const tries of awaiting.values()) {
    for (const { witness } of tries) {
      const { served } = witness.call!;
      if (!served || served.ending || served === flushing) guarded(FAULT_PLACE, () => witness.settle());
    }
  }
}
