// Follows the app's HTTP requests on Node's own channel. It adds no listener and no method to a request or a response.
import { propagation, ROOT_CONTEXT, type Span, type TimeInput } from '@opentelemetry/api';
import { RPCType, setRPCMetadata, type RPCMetadata } from '@opentelemetry/core';
import type { EventEmitter } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { listVariable } from '../../config/environment.ts';
import { SERVED_KEY } from '../../core/context.ts';
import { describeFailure } from '../../core/failure.ts';
import { host } from '../../core/host.ts';
import { ServedRequest, type VisitorRequest } from '../../core/served-request.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import { defineHidden, replaceMethod, type Method, type Undo } from '../../support/methods.ts';
import { runCarrying, runIn } from '../../support/otel.ts';
import { listenTo, toBuffer } from '../network/request-watcher.ts';
import { NodeAnswer, openRequests, type Served } from './node-answer.ts';
import { watchFastify } from './routers.ts';

interface RequestStart {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly server: Server;
  /** Ours, for a request that came before we had started. */
  readonly isSeenLate?: boolean;
}

/** White space, a comment of server-sent events, or an event that is named as one. */
const KEEP_ALIVE =
  /^(:.*)?\s*\n$|^(event: ?|(data: ?)?\{"(type|event)": ?")(ping|heartbeat|keep.?alive)\b.*(\n.+)*\n+$/i;
/** A colon, a space, a line end, a brace, `d` and `e`. */
const KEEP_ALIVE_STARTS = [0x3a, 0x20, 0x0a, 0x7b, 0x64, 0x65];
const MAX_KEEP_ALIVE_BYTES = 96;
const followed = new WeakSet<object>();
/** The requests whose users have left, by their responses. */
const leftBehind = new WeakMap<object, ServedRequest>();

export function watchServers(): Undo {
  const isOff =
    listVariable('OTEL_NODE_DISABLED_INSTRUMENTATIONS')?.includes('http') ||
    listVariable('OTEL_NODE_ENABLED_INSTRUMENTATIONS')?.includes('http') === false;
  const undos = isOff ? [] : [listenTo('http.server.request.start', begin), watchFastify()];
  return () => undos.forEach((undo) => undo());
}

function begin({ request, response, server, isSeenLate }: RequestStart): void {
  if (!host.isEnabled && !host.ownsSdk) return;
  if (!followed.has(server)) follow(server);
  const answer = new NodeAnswer(request, response);
  // OTel's own instrumentation leaves this mark, and makes the server span itself.
  const ownsSpan = !Object.getPrototypeOf(server).emit.__wrapped;
  const rpc = (answer.rpc = ownsSpan ? ({ type: RPCType.HTTP } as RPCMetadata) : undefined);
  const context = rpc ? setRPCMetadata(propagation.extract(ROOT_CONTEXT, request.headers), rpc) : ROOT_CONTEXT;
  const record = new ServedRequest(describe(request), answer, context, ownsSpan);
  record.isSeenLate = isSeenLate === true;
  if (rpc) rpc.span = record.span!;
  const served = { record, answer };
  openRequests.set(request, served).set(response, served).set(record, served);
  record.afterEnd = () => forget(request, response, record);
}

function forget(...keys: unknown[]): void {
  for (const key of keys) openRequests.delete(key);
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
    peerAddress: () => socket.remoteAddress,
  };
}

function follow(server: Server): void {
  const { IncomingMessage, ServerResponse } = require('node:http') as typeof import('node:http');
  interceptOnce(server, {
    emit(emit, args) {
      const served = openRequests.get(args[1]);
      return served ? handle(served.record, emit) : emit();
    },
  });
  // Body parsers go on from the request's events, which come from the socket and so would have no context.
  interceptOnce(IncomingMessage.prototype, { emit: emitInContext });
  // On the prototype, these lie beneath a middleware's own, and so see what really leaves.
  interceptOnce(ServerResponse.prototype, { emit: emitOfResponse, write: noteWrite, end: noteEnd });
}

function enter(record: ServedRequest, work: () => unknown): unknown {
  if (record.ownsSpan && host.ownsSdk) return runIn(record.context, work);
  // The app's own instrumentation, and Next.js after a middleware, start from an empty context. So the request is carried beside it.
  return runCarrying(SERVED_KEY, record, record.ownsSpan ? () => runIn(record.context, work) : work);
}

function emitInContext(emit: () => unknown, [event]: unknown[], emitter: EventEmitter): unknown {
  const served = emitter.listenerCount(event as string) > 0 ? openRequests.get(emitter) : undefined;
  if (event === 'aborted') served?.answer.noteAbort();
  return served ? enter(served.record, emit) : emit();
}

function emitOfResponse(emit: () => unknown, args: unknown[], response: EventEmitter): unknown {
  const served = args[0] === 'close' ? openRequests.get(response) : undefined;
  if (!served) return emitInContext(emit, args, response);
  guarded('ending a request', () => close(served));
  if (served.record.leftAt !== undefined) leftBehind.set(response, served.record);
  try {
    return enter(served.record, emit);
  } finally {
    guarded('ending a request', () => served.record.endIfDone());
  }
}

function close({ record, answer: { rpc } }: Served): void {
  record.responseClosed();
  // Nothing more can happen to the response, and the record may outlive it.
  record.afterEnd?.();
  record.afterEnd = undefined;
  if (record.ownsSpan || !rpc || !record.delivery) return;
  rpc.route = record.route;
  record.afterEnd = putOffEnd(rpc.span);
}

/** The app's own instrumentation ends its span as the response closes, which may be before all of the delivery is known. */
function putOffEnd(span: Span): () => void {
  let endTime: TimeInput | undefined;
  const restore = replaceMethod(span, 'end', (time = now()) => void (endTime ??= time));
  return () => (restore(), endTime !== undefined && span.end(endTime));
}

function noteWrite(write: () => unknown, [chunk]: unknown[], response: EventEmitter): unknown {
  const result = write();
  const served = openRequests.get(response);
  const size = typeof chunk === 'string' ? chunk.length : ArrayBuffer.isView(chunk) ? chunk.byteLength : 0;
  if (served && size > 0) guarded('following a response', () => wrote(served, chunk as string | Uint8Array, size));
  return result;
}

function noteEnd(end: () => unknown, args: unknown[], response: EventEmitter): unknown {
  const result = noteWrite(end, args, response);
  const record = leftBehind.get(response);
  if (record) guarded('ending a request', () => record.appEnded());
  return result;
}

function wrote({ record, answer }: Served, chunk: string | Uint8Array, size: number): void {
  if (isKeepAlive(chunk, size, record)) return;
  if (record.isDelivering) answer.lastWritten = chunk;
  record.wrote(size, chunk);
}

function isKeepAlive(chunk: unknown, size: number, record: ServedRequest): boolean {
  if (size > MAX_KEEP_ALIVE_BYTES || !record.isDelivering) return false;
  if (typeof chunk === 'string') return KEEP_ALIVE.test(chunk);
  return KEEP_ALIVE_STARTS.includes((chunk as Uint8Array)[0]!) && KEEP_ALIVE.test(toBuffer(chunk).toString());
}

function handle(record: ServedRequest, emit: () => unknown): unknown {
  let hasThrown = true;
  try {
    const result = enter(record, emit);
    hasThrown = false;
    return result;
  } finally {
    // Not caught and thrown again, since Node's crash report would then show our line.
    if (hasThrown) process.once('uncaughtExceptionMonitor', (error) => void (record.thrown = describeFailure(error)));
  }
}

type Interceptor = (proceed: () => unknown, args: unknown[], self: EventEmitter) => unknown;

function interceptOnce(holder: EventEmitter, interceptors: Record<string, Interceptor>): void {
  if (followed.has(holder)) return;
  followed.add(holder);
  host.installed(() => followed.delete(holder));
  for (const [name, intercept] of Object.entries(interceptors)) {
    const own = Object.hasOwn(holder, name) ? (Reflect.get(holder, name) as Method) : undefined;
    let isInstalled = true;
    // An inherited method is looked up each time, so that a later patch of it, as by `node:domain`, is not shut out.
    const method = function (this: EventEmitter, ...args: unknown[]): unknown {
      const proceed = (): unknown => (own ?? Object.getPrototypeOf(holder)[name]).apply(this, args);
      return isInstalled ? intercept(proceed, args, this) : proceed();
    };
    const original = Reflect.get(holder, name) as Method;
    Object.defineProperties(method, { name: { value: original.name }, length: { value: original.length } });
    defineHidden(holder, name, method);
    host.installed(() => {
      isInstalled = false;
      if (Reflect.get(holder, name) !== method) return;
      if (own) defineHidden(holder, name, own);
      else Reflect.deleteProperty(holder, name);
    });
  }
}
