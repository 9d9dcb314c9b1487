// `node:http2`, which Bedrock's client uses. Node publishes its streams from 22.17 and 24.1 on.
import type { ClientHttp2Stream } from 'node:http2';
import { SIGNALLED } from '../../core/ending.ts';
import { endingOfAbort, endingOfConnectionError, isLeaving } from '../../core/error-endings.ts';
import { listenTo } from '../../support/channels.ts';
import { now } from '../../support/clock.ts';
import type { Undo } from '../../support/methods.ts';
import { fields, type Fields } from '../../wire/json.ts';
import { beforeCalling, noteWrite, watchBody } from './node-streams.ts';
import { readerOf, type RequestWatcher } from './request-watcher.ts';
import { watchRequest } from './watch-request.ts';

interface Message {
  readonly stream: ClientHttp2Stream;
  readonly headers: Fields;
}

const watchers = new WeakMap<ClientHttp2Stream, RequestWatcher>();

export function watchHttp2(): Undo {
  const undos = [
    listenTo('http2.client.stream.created', onCreated),
    // Despite its name, this comes with the response's headers.
    listenTo('http2.client.stream.finish', ({ stream, headers }: Message) => {
      watchers.get(stream)?.headersCame(Number(headers[':status']), readerOf(headers), now());
    }),
  ];
  return () => undos.forEach((undo) => undo());
}

function onCreated({ stream }: Message): void {
  const { session } = stream;
  // undici's requests are watched as its own. It marks its sessions with this symbol.
  if (!session || Object.getOwnPropertySymbols(session).some(({ description }) => description === 'client')) return;
  // Node 22.17 to 22.19 publish the headers as the app gave them, without the defaults.
  const header = readerOf(stream.sentHeaders);
  const origin = `${header(':scheme')}://${header(':authority') ?? header('host')}`;
  const watcher = watchRequest({ method: header(':method') ?? '', origin, target: header(':path') ?? '', header });
  if (!watcher) return;
  watchers.set(stream, watcher);
  follow(stream, watcher, session.connecting);
}

function follow(stream: ClientHttp2Stream, watcher: RequestWatcher, isNewSession: boolean): void {
  const fail = (error: unknown): void => watcher.failed?.(endingOfConnectionError(error), now());
  // When the connection is lost, Node closes its streams just as the app would.
  const isConnected = (): boolean => stream.session?.socket?.writable === true;

  beforeCalling(stream, 'write', (...args) => noteWrite(watcher, false, args));
  beforeCalling(stream, 'end', (...args) => noteWrite(watcher, true, args));
  // A reader that leaves destroys the stream. Closing it is how AWS's client aborts.
  beforeCalling(stream, 'close', () =>
    isConnected() ? watcher.failed?.(SIGNALLED, now()) : fail({ code: 'ECONNRESET' }),
  );
  beforeCalling(stream, 'destroy', (error) => {
    const isApps = isLeaving(error) || fields(error).name === 'AbortError';
    if (stream.rstCode) fail(error ?? { code: 'ERR_HTTP2_STREAM_ERROR' });
    else if (isApps) watcher.failed?.(endingOfAbort(error), now());
    else fail(error);
  });
  beforeCalling(stream, 'emit', (event) => {
    if (event === 'ready' && isNewSession) watcher.connected?.(now());
    else if (event === 'finish') watcher.sent?.(now());
  });
  watchBody(stream, watcher, () => !stream.rstCode && !stream.destroyed);
}
