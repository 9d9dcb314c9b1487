// `fetch`, and every copy of undici. Its channels announce a request. They do not show backpressure or who aborted,
// nor any bytes before Node 24, so a few methods of its `Request` class are wrapped once an LLM request is seen.
import { ABANDONED } from '../../core/ending.ts';
import { endingOfAbort, endingOfConnectionError } from '../../core/error-endings.ts';
import { loop } from '../../core/heartbeat.ts';
import { host } from '../../core/host.ts';
import { listenTo } from '../../support/channels.ts';
import { now } from '../../support/clock.ts';
import { guarded, logFault } from '../../support/log.ts';
import { replaceMethod, type Method, type Undo } from '../../support/methods.ts';
import type { Fields } from '../../wire/json.ts';
import { hasMethods } from '../wrap.ts';
import { FAULT_PLACE, rawHeaderReader, toBuffer, type RequestWatcher } from './request-watcher.ts';
import { watchRequest } from './watch-request.ts';

const WATCHER = Symbol('streamscope.watcher');
/** The reason with which `fetch` cancels a body that nobody can read any more. */
const COLLECTED = 'Response object has been garbage collected';
/** A request that waits this long for a connection, with the process free, was queued behind another. */
const QUEUED_MS = 50;

interface UndiciRequest {
  readonly method: string;
  readonly origin: unknown;
  readonly path: string;
  /** Names and values in turn. Version 5 keeps them as the text that it sends. */
  readonly headers: unknown[] | string;
  readonly body: unknown;
  /** Cleared at its end, since `fetch` leaves the request to finalizers, which keep it until a full collection. */
  [WATCHER]?: Followed | undefined;
}

interface Followed {
  readonly watcher: RequestWatcher;
  readonly startedAt: number;
  readonly loopDelayAtStartMs: number;
  isPaused: boolean;
  isAborted: boolean;
}

interface Message {
  readonly request: UndiciRequest;
  readonly socket: object;
  readonly response: { readonly statusCode: number; readonly headers: unknown[] | Fields };
  readonly error: unknown;
}

const connectedAt = new WeakMap<object, number>();

export function watchUndici(): Undo {
  const wrapped = new WeakSet<object>();
  let isFollowing = false;
  return listenTo('undici:request:create', ({ request }: Message) => {
    const { method, origin, path, body } = request;
    const watcher = watchRequest({
      method,
      origin: String(origin),
      target: path,
      header: rawHeaderReader(request.headers),
    });
    if (!watcher) return;
    const prototype = Object.getPrototypeOf(request);
    if (!wrapped.has(prototype)) wrapRequests(prototype);
    wrapped.add(prototype);
    if (!isFollowing) followRequests();
    isFollowing = true;
    const startedAt = now();
    request[WATCHER] = {
      watcher,
      startedAt,
      loopDelayAtStartMs: loop.delayAt(startedAt),
      isPaused: false,
      isAborted: false,
    };
    // A body that is there already names the model even if the connection is refused. That of `fetch` never is.
    if (!Buffer.isBuffer(body)) return;
    watcher.wrote?.(body);
    watcher.bodyWritten?.();
  });
}

function followRequests(): void {
  const on = (channel: string, handle: (followed: Followed, message: Message) => void): void =>
    host.installed(
      listenTo(
        channel,
        (message: Message) => void (message.request[WATCHER] && handle(message.request[WATCHER], message)),
      ),
    );

  host.installed(listenTo('undici:client:connected', ({ socket }: Message) => void connectedAt.set(socket, now())));
  on('undici:client:sendHeaders', ({ watcher, startedAt, loopDelayAtStartMs }, { socket }) => {
    const sentAt = now();
    const waitedMs = sentAt - startedAt - (loop.delayAt(sentAt) - loopDelayAtStartMs);
    const at = waitedMs >= QUEUED_MS ? sentAt : (connectedAt.get(socket) ?? -Infinity);
    if (at >= startedAt) watcher.connected?.(at);
  });
  on('undici:request:bodySent', ({ watcher }) => {
    watcher.bodyWritten?.();
    watcher.sent?.(now());
  });
  on('undici:request:headers', ({ watcher }, { response: { statusCode, headers } }) => {
    if (statusCode >= 200) watcher.headersCame(statusCode, rawHeaderReader(headers), now());
  });
  on('undici:request:trailers', ({ watcher }, { request }) => {
    request[WATCHER] = undefined;
    watcher.ended(now());
  });
  on('undici:request:error', ({ watcher, isAborted }, { request, error }) => {
    request[WATCHER] = undefined;
    if (error === COLLECTED) watcher.failed?.(ABANDONED, now());
    else watcher.failed?.(isAborted ? endingOfAbort(error) : endingOfConnectionError(error), now());
  });
}

/** Version 8 has renamed these methods. They stay until `shutdown()`, since open streams outlast `disable()`. */
function wrapRequests(prototype: Record<string, Method>): void {
  const wrap = (names: string[], wrapper: (original: Method) => Method): void => {
    const name = names.find((each) => hasMethods(prototype, each));
    if (name) host.installed(replaceMethod(prototype, name, wrapper(prototype[name]!)));
  };
  wrap(['onConnect', 'onRequestStart'], watchAborts);
  wrap(['onBodySent'], watchRequestBody);
  wrap(['onHeaders', 'onResponseStart'], watchResumes);
  wrap(['onData', 'onResponseData'], watchResponseBody);
}

function watchAborts(original: Method): Method {
  return function (this: UndiciRequest, abort: Method, ...rest) {
    if (!this[WATCHER]) return original.call(this, abort, ...rest);
    const watchedAbort = (reason: unknown): unknown => {
      if (this[WATCHER]) this[WATCHER].isAborted = true;
      return abort(reason);
    };
    return original.call(this, watchedAbort, ...rest);
  };
}

function watchRequestBody(original: Method): Method {
  return function (this: UndiciRequest, chunk) {
    const followed = this[WATCHER];
    if (followed?.watcher.wantsRequestBody) guarded(FAULT_PLACE, () => followed.watcher.wrote?.(toBuffer(chunk)));
    return original.call(this, chunk);
  };
}

function watchResumes(original: Method): Method {
  return function (this: UndiciRequest, status, headers, resume: Method, ...rest) {
    if (!this[WATCHER]) return original.call(this, status, headers, resume, ...rest);
    const watchedResume = (): unknown => {
      if (this[WATCHER]?.isPaused) setPaused(this[WATCHER], false);
      return resume();
    };
    return original.call(this, status, headers, watchedResume, ...rest);
  };
}

function watchResponseBody(original: Method): Method {
  return function (this: UndiciRequest, chunk: Buffer) {
    const followed = this[WATCHER];
    if (!followed) return original.call(this, chunk);
    try {
      followed.watcher.read(chunk, now());
    } catch (fault) {
      logFault(FAULT_PLACE, fault);
    }
    const wantsMore: unknown = original.call(this, chunk);
    if (wantsMore === false) setPaused(followed, true);
    return wantsMore;
  };
}

function setPaused(followed: Followed, isPaused: boolean): void {
  followed.isPaused = isPaused;
  guarded(FAULT_PLACE, () => followed.watcher[isPaused ? 'paused' : 'resumed']?.(now()));
}
