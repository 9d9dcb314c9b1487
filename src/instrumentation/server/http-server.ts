// Node's channel announces each request to the app's server. None shows writes or carries context, so `emit`, `write`
// and `end` are wrapped on the prototypes.
import { propagation, ROOT_CONTEXT, type Span, type TimeInput } from '@opentelemetry/api';
import { RPCType, type RPCMetadata } from '@opentelemetry/core';
import type { EventEmitter } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { listVariable } from '../../config/environment.ts';
import { SERVED_KEY } from '../../core/context.ts';
import { host } from '../../core/host.ts';
import { ServedRequest, type VisitorRequest } from '../../core/served-request.ts';
import { listenTo } from '../../support/channels.ts';
import { now } from '../../support/clock.ts';
import { guarded, logFault } from '../../support/log.ts';
import { onThrow, replaceMethod, type Undo } from '../../support/methods.ts';
import { runCarrying, runIn } from '../../support/otel.ts';
import { ownServers } from '../../support/own-servers.ts';
import { interceptOnce, isIntercepted, type Interceptor } from './intercept.ts';
import { isKeepAlive } from './keep-alive.ts';
import { NodeResponse, OpenResponses } from './node-response.ts';
import { watchFastify } from './routers.ts';

export interface RequestStart {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly server: Server;
}

/** The requests whose users have left, by their responses. */
const leftBehind = new WeakMap<object, ServedRequest>();

export function watchServers(): Undo {
  const undos = isServerTracingOff() ? [] : [listenTo('http.server.request.start', followRequest), watchFastify()];
  return () => undos.forEach((undo) => undo());
}

export function isServerTracingOff(): boolean {
  return (
    listVariable('OTEL_NODE_DISABLED_INSTRUMENTATIONS')?.includes('http') ||
    listVariable('OTEL_NODE_ENABLED_INSTRUMENTATIONS')?.includes('http') === false
  );
}

export function followRequest({ request, response, server }: RequestStart): ServedRequest | undefined {
  if (!host.isEnabled && !host.ownsSdk) return undefined;
  if (ownServers.has(server)) return undefined;
  if (!isIntercepted(server)) follow(server);
  // OTel's own instrumentation leaves this mark, and makes the server span itself.
  const ownsSpan = !Object.getPrototypeOf(server).emit.__wrapped;
  const open = new NodeResponse(request, response, ownsSpan ? ({ type: RPCType.HTTP } as RPCMetadata) : undefined);
  const context = ownsSpan ? propagation.extract(ROOT_CONTEXT, request.headers) : ROOT_CONTEXT;
  const record = new ServedRequest(describe(request), open, context, ownsSpan);
  open.follow(record);
  return record;
}

function describe({ method, url, httpVersion, headers, socket }: IncomingMessage): VisitorRequest {
  return {
    method: method!,
    scheme: (socket as TLSSocket).encrypted ? 'https' : 'http',
    httpVersion,
    host: headers.host,
    target: url!,
    userAgent: headers['user-agent'],
    forwardedFor: headers['x-forwarded-for'] as string | undefined,
    peerAddress: host.settings.policy.content === 'none' ? undefined : socket.remoteAddress,
  };
}

function follow(server: Server): void {
  const { IncomingMessage, ServerResponse } = require('node:http') as typeof import('node:http');
  interceptOnce(server, { emit: serverEmit });
  interceptOnce(IncomingMessage.prototype, { emit: requestEmit });
  // On the prototype, these lie beneath a middleware's own, and so see what really leaves.
  interceptOnce(ServerResponse.prototype, { emit: responseEmit, write, end });
}

const serverEmit: Interceptor<'emit'> = (beneath) =>
  function (...args) {
    const record = OpenResponses.of(args[1])?.record;
    if (!record) return beneath.emit.apply(this, args);
    return onThrow(
      () => enter(record, () => beneath.emit.apply(this, args)),
      () => process.once('uncaughtExceptionMonitor', (error) => record.handlerThrew(error)),
    );
  };

/** Body parsers go on from the request's events, which come from the socket and so would have no context. */
const requestEmit: Interceptor<'emit'> = (beneath) =>
  function (this: EventEmitter, ...args) {
    const open = OpenResponses.of(this);
    if (!open || this.listenerCount(args[0]) === 0) return beneath.emit.apply(this, args);
    if (args[0] === 'aborted') open.noteAbort();
    return enter(open.record, () => beneath.emit.apply(this, args));
  };

const responseEmit: Interceptor<'emit'> = (beneath) =>
  function (this: EventEmitter, ...args) {
    const open = OpenResponses.of(this);
    if (!open) return beneath.emit.apply(this, args);
    const [event] = args;
    const { record } = open;
    // Node's own listener for `finish` needs no context.
    const isHeard = this.listenerCount(event) > (event === 'finish' ? 1 : 0);
    if (event === 'close') guarded('ending a request', () => close(open, this));
    try {
      return isHeard ? enter(record, () => beneath.emit.apply(this, args)) : beneath.emit.apply(this, args);
    } finally {
      if (event === 'close') guarded('ending a request', () => record.endIfDone());
    }
  };

const write: Interceptor<'write'> = (beneath) =>
  function (...args) {
    const result = beneath.write.apply(this, args);
    noteWrite(OpenResponses.of(this), args[0]);
    return result;
  };

const end: Interceptor<'end'> = (beneath) =>
  function (...args) {
    const result = beneath.end.apply(this, args);
    const open = OpenResponses.of(this);
    if (open) noteWrite(open, args[0]);
    else guarded('ending a request', () => leftBehind.get(this)?.appEnded());
    return result;
  };

function enter(record: ServedRequest, work: () => unknown): unknown {
  if (record.ownsSpan && host.ownsSdk) return runIn(record.context, work);
  // The app's own instrumentation, and Next.js after a middleware, start from an empty context. So the request is carried beside it.
  return runCarrying(SERVED_KEY, record, record.ownsSpan ? () => runIn(record.context, work) : work);
}

function close({ record, rpc }: NodeResponse, response: object): void {
  record.responseClosed();
  if (record.leftAt !== undefined) leftBehind.set(response, record);
  if (record.ownsSpan || !rpc || !record.delivery) return;
  rpc.route = record.route;
  record.whenEnded(putOffEnd(rpc.span));
}

/** The app's own instrumentation ends its span as the response closes, which may be before all of the delivery is known. */
function putOffEnd(span: Span): () => void {
  let endTime: TimeInput | undefined;
  const restore = replaceMethod(span, 'end', (time = now()) => void (endTime ??= time));
  return () => (restore(), endTime !== undefined && span.end(endTime));
}

function noteWrite(open: NodeResponse | undefined, written: unknown): void {
  const size = typeof written === 'string' ? written.length : ArrayBuffer.isView(written) ? written.byteLength : 0;
  if (!open || size === 0) return;
  const chunk = written as string | Uint8Array;
  try {
    if (open.record.isDelivering) {
      if (isKeepAlive(chunk, size)) return;
      open.lastWritten = chunk;
    }
    open.record.wrote(size, chunk);
  } catch (fault) {
    logFault('following a response', fault);
  }
}
