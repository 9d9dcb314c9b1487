// The one change that is ever made to a request: trace headers, for the hosts that the user has listed.
import { propagation } from '@opentelemetry/api';
import type { ClientRequest } from 'node:http';
import type { ClientHttp2Session } from 'node:http2';
import { isListed } from '../../config/hosts.ts';
import { host } from '../../core/host.ts';
import { listenTo } from '../../support/channels.ts';
import { guarded } from '../../support/log.ts';
import type { Undo } from '../../support/methods.ts';
import { activeContext } from '../../support/otel.ts';
import type { HeaderReader } from '../../wire/headers.ts';
import { serverOf } from '../../wire/providers.ts';
import { wrapMethod, type Wrapper } from '../wrap.ts';
import { beforeFirstRequest } from './http.ts';
import { rawHeaderReader } from './request-watcher.ts';
import { splitProxiedTarget } from './watch-request.ts';

interface UndiciRequest {
  readonly origin: unknown;
  readonly headers: unknown[] | string;
  addHeader(name: string, value: string): void;
}

interface Target {
  readonly address: string;
  readonly port?: number | undefined;
}

const PLACE = 'propagating a trace';
let isHttp2Due = false;

export function propagateTraces(): Undo {
  // Node calls this to write the headers out, whichever method sends them.
  const stopWaiting = beforeFirstRequest((prototype) => wrapMethod(prototype, '_implicitHeader', withHttpHeaders));
  isHttp2Due = true;
  propagateOverHttp2();
  const stopListening = listenTo('undici:request:create', ({ request }: { request: UndiciRequest }) => {
    if (!isOn()) return;
    const added = headersFor(serverOf(String(request.origin)), rawHeaderReader(request.headers));
    for (const [name, value] of added) request.addHeader(name, value);
  });
  return () => {
    isHttp2Due = false;
    stopWaiting();
    stopListening();
  };
}

/** Call this when the settings have changed. The wrapper loads `node:http2`, so it waits until a host is listed. */
export function propagateOverHttp2(): void {
  if (!isHttp2Due || host.settings.propagateTo.length === 0) return;
  isHttp2Due = false;
  guarded(PLACE, () => wrapMethod(http2SessionPrototype(), 'request', withHttp2Headers));
}

function isOn(): boolean {
  return host.isEnabled && host.settings.propagateTo.length > 0;
}

/** None if the request has a trace header already. */
function headersFor(server: Target | undefined, header: HeaderReader): [string, string][] {
  if (!server || !isListed(host.settings.propagateTo, server.address, server.port)) return [];
  const carrier: Record<string, string> = {};
  propagation.inject(activeContext(), carrier);
  return header('traceparent') ? [] : Object.entries(carrier).filter(([name]) => header(name) === undefined);
}

const withHttpHeaders: Wrapper = (writeHeaders, request: ClientRequest, args) => {
  if (isOn()) guarded(PLACE, () => addToHttp(request));
  return writeHeaders.apply(request, args);
};

function addToHttp(request: ClientRequest): void {
  const header: HeaderReader = (name) => request.getHeader(name)?.toString();
  const target = targetOf(request, header('host'));
  for (const [name, value] of headersFor(target, header)) request.setHeader(name, value);
}

/** Only the Host header has the port, but an app can name another host in it, as a reverse proxy does. */
function targetOf(
  { protocol, host: address, path }: ClientRequest,
  hostHeader: string | undefined,
): Target | undefined {
  const proxied = splitProxiedTarget(path);
  if (proxied) return serverOf(proxied.origin);
  const named = serverOf(`${protocol}//${hostHeader ?? address}`);
  return named?.address === address.toLowerCase() ? named : { address: address.toLowerCase() };
}

const withHttp2Headers: Wrapper = (request, session: ClientHttp2Session, [given, ...rest]) => {
  const headers = guarded(PLACE, () => {
    // Node keeps a session's host and scheme under these.
    const [scheme, authority] = ['protocol', 'authority'].map((name) =>
      Reflect.get(
        session,
        Object.getOwnPropertySymbols(session).find(({ description }) => description === name)!,
      ),
    );
    const added = isOn() ? headersFor(serverOf(`${scheme}//${authority}`), rawHeaderReader(given ?? {})) : [];
    if (added.length === 0) return given;
    return Array.isArray(given) ? [...given, ...added.flat()] : { ...given, ...Object.fromEntries(added) };
  });
  return request.call(session, headers ?? given, ...rest);
};

/** Node does not export the class, so it is taken from a session whose socket never connects. */
function http2SessionPrototype(): object {
  const { Socket } = require('node:net') as typeof import('node:net');
  const createConnection = (): InstanceType<typeof Socket> => Object.assign(new Socket(), { connecting: true });
  const session = (require('node:http2') as typeof import('node:http2')).connect('http://unused', { createConnection });
  session.destroy();
  return Object.getPrototypeOf(session);
}
