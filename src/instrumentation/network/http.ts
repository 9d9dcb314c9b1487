// `node:http` and `node:https`. No channel shows a request's body, and on Node 20 none fires before that is sent.
import type { ClientRequest, IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { TIMED_OUT } from '../../core/ending.ts';
import { endingOfAbort, endingOfConnectionError } from '../../core/error-endings.ts';
import { listenTo } from '../../support/channels.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import type { Undo } from '../../support/methods.ts';
import { isOlder } from '../../support/versions.ts';
import type { HeaderReader } from '../../wire/headers.ts';
import { ownerOf, wrapMethod } from '../wrap.ts';
import { beforeCalling, noteWrite, watchBody } from './node-streams.ts';
import { FAULT_PLACE, rawHeaderReader, readerOf, type RequestWatcher } from './request-watcher.ts';
import { watchRequest } from './watch-request.ts';

const watchers = new WeakMap<ClientRequest, RequestWatcher | null>();

/** The first version of Node that publishes `http.client.request.created`. */
const FIRST_WITH_CREATED_CHANNEL = '22.12.0';

/** Runs `wrap` before the app's first request is sent. Where it can, it leaves `node:http` unloaded until then. */
export function beforeFirstRequest(wrap: (prototype: ClientRequest) => void): Undo {
  if (isOlder(process.versions.node, FIRST_WITH_CREATED_CHANNEL)) {
    wrap((require('node:http') as typeof import('node:http')).ClientRequest.prototype);
    return () => {};
  }
  const stopListening = listenTo('http.client.request.created', ({ request }: { request: ClientRequest }) => {
    stopListening();
    // From the request, since a mocking library may have replaced the class that `node:http` exports.
    wrap(ownerOf(request, 'onSocket') as ClientRequest);
  });
  return stopListening;
}

export function watchHttp(): Undo {
  return beforeFirstRequest(wrapRequests);
}

function wrapRequests(prototype: ClientRequest): void {
  for (const name of ['write', 'end']) {
    const isInherited = !Object.hasOwn(prototype, name);
    wrapMethod(prototype, name, (original, request: ClientRequest, args) => {
      guarded(FAULT_PLACE, () => {
        const watcher = watcherOf(request);
        if (watcher) noteWrite(watcher, name === 'end', args);
      });
      // Looked up each time, so that a later patch of `OutgoingMessage` is not bypassed.
      return (isInherited ? Object.getPrototypeOf(prototype)[name] : original).apply(request, args);
    });
  }
}

function watcherOf(request: ClientRequest): RequestWatcher | null {
  let watcher = watchers.get(request);
  if (watcher !== undefined) return watcher;
  const header = headersOf(request);
  const origin = `${request.protocol}//${header('host') ?? request.host}`;
  watcher = watchRequest({ method: request.method, origin, target: request.path, header }) ?? null;
  watchers.set(request, watcher);
  if (watcher) follow(request, watcher);
  return watcher;
}

/** Headers that were given as a list are kept only as the text that Node sends. */
function headersOf(request: ClientRequest & { _header?: string | null }): HeaderReader {
  const text = request._header;
  if (text && !request.hasHeader('host')) return rawHeaderReader(text.slice(text.indexOf('\n') + 1));
  return (name) => request.getHeader(name)?.toString();
}

function follow(request: ClientRequest, watcher: RequestWatcher): void {
  let hasTimedOut = false;
  // Only the first failure counts, so one that the app asked for is noted before the reset that it causes.
  const leave = (error: unknown): void => watcher.failed?.(hasTimedOut ? TIMED_OUT : endingOfAbort(error), now());
  const fail = (error: unknown): void =>
    watcher.failed?.(hasTimedOut ? TIMED_OUT : endingOfConnectionError(error), now());

  /** The event ends nothing itself, and Node's own agent emits it after any five quiet seconds. It counts if it is acted on. */
  function onTimeout(): void {
    hasTimedOut = true;
    setImmediate(() => (hasTimedOut = request.socket?.destroyed === true));
  }

  function onResponse(response: IncomingMessage): void {
    watcher.headersCame(response.statusCode!, readerOf(response.headers), now());
    watchBody(response, watcher, () => response.complete);
    beforeCalling(response, '_dump', () => watcher.discarded?.(now()));
    // Node destroys a response only after it has marked the request as destroyed.
    beforeCalling(response, 'destroy', (error) => (request.destroyed ? error && fail(error) : leave(error)));
  }

  if (request.socket) watchConnecting(request, watcher);
  beforeCalling(request, 'destroy', leave);
  beforeCalling(request, 'emit', (event, subject) => {
    if (event === 'socket') watchConnecting(request, watcher);
    else if (event === 'finish') watcher.sent?.(now());
    else if (event === 'response') onResponse(subject);
    else if (event === 'error') fail(subject);
    else if (event === 'timeout') onTimeout();
  });
}

function watchConnecting({ socket, reusedSocket }: ClientRequest, watcher: RequestWatcher): void {
  const { connecting, secureConnecting, encrypted } = socket as TLSSocket & { secureConnecting?: boolean };
  const connected = (): void => guarded(FAULT_PLACE, () => watcher.connected?.(now()));
  if (connecting || secureConnecting) socket!.once(encrypted ? 'secureConnect' : 'connect', connected);
  // A proxy's agent hands over a socket that it has connected itself.
  else if (!reusedSocket) connected();
}
