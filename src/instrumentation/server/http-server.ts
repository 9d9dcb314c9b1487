// Follows the app's HTTP requests on Node's own channel. It adds no listener and no method to a request or a response.
import { propagation, ROOT_CONTEXT } from '@opentelemetry/api';
import { RPCType, setRPCMetadata, type RPCMetadata } from '@opentelemetry/core';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { EventEmitter } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { listVariable } from '../../config/environment.ts';
import { FINISHED } from '../../core/ending.ts';
import { describeFailure } from '../../core/failure.ts';
import { host } from '../../core/host.ts';
import { ServedRequest, type Answer, type VisitorRequest } from '../../core/served-request.ts';
import { guarded } from '../../support/log.ts';
import { defineHidden, type Method, type Undo } from '../../support/methods.ts';
import { runIn } from '../../support/otel.ts';

interface RequestStart {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly server: Server;
}

const REQUEST_CHANNEL = 'http.server.request.start';
/** By its request and by its response. */
const open = new Map<unknown, ServedRequest>();
const followed = new WeakSet<object>();

export function watchServers(): Undo {
  const isOff =
    listVariable('OTEL_NODE_DISABLED_INSTRUMENTATIONS')?.includes('http') ||
    listVariable('OTEL_NODE_ENABLED_INSTRUMENTATIONS')?.includes('http') === false;
  const onRequest = (message: unknown): void => guarded('tracing a request', () => begin(message as RequestStart));
  if (!isOff) subscribe(REQUEST_CHANNEL, onRequest);
  return () => unsubscribe(REQUEST_CHANNEL, onRequest);
}

function begin({ request, response, server }: RequestStart): void {
  // OTel's own instrumentation leaves this mark, and makes the server span itself.
  if (Object.getPrototypeOf(server).emit.__wrapped) return;
  if (!followed.has(server)) follow(server);
  const { socket } = request;
  // Where OTel's instrumentations of Express, Koa and others put the route.
  const rpc = { type: RPCType.HTTP } as RPCMetadata;
  const answer: Answer = {
    status: () => (response.headersSent ? response.statusCode : undefined),
    route: () => rpc.route,
    isCutOff: () => socket.destroyed && !response.socket,
    release: () => void (open.delete(request), open.delete(response)),
  };
  const caller = propagation.extract(ROOT_CONTEXT, request.headers);
  const served = new ServedRequest(describe(request), answer, setRPCMetadata(caller, rpc));
  rpc.span = served.span!;
  open.set(request, served).set(response, served);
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
  interceptEvents(server, (emit, args) => {
    const served = open.get(args[1]);
    return served ? handle(served, emit) : emit();
  });
  // Body parsers go on from the request's events, which come from the socket and so would have no context.
  interceptEvents(IncomingMessage.prototype, emitInContext);
  interceptEvents(ServerResponse.prototype, (emit, args, response) => {
    if (args[0] !== 'close') return emitInContext(emit, args, response);
    try {
      return emitInContext(emit, args, response);
    } finally {
      guarded('ending a request', () => open.get(response)?.end(FINISHED));
    }
  });
}

function emitInContext(emit: () => boolean, [event]: unknown[], emitter: EventEmitter): boolean {
  const served = emitter.listenerCount(event as string) > 0 ? open.get(emitter) : undefined;
  return served ? runIn(served.context, emit) : emit();
}

function handle(served: ServedRequest, emit: () => boolean): boolean {
  let hasThrown = true;
  try {
    const result = runIn(served.context, emit);
    hasThrown = false;
    return result;
  } finally {
    // Not caught and thrown again, since Node's crash report would then show our line.
    if (hasThrown) {
      process.once('uncaughtExceptionMonitor', (error) => void (served.thrown = describeFailure(error)));
    }
  }
}

type Interceptor = (emit: () => boolean, args: unknown[], emitter: EventEmitter) => boolean;

function interceptEvents(holder: EventEmitter, intercept: Interceptor): void {
  if (followed.has(holder)) return;
  followed.add(holder);
  const own = Object.hasOwn(holder, 'emit') ? (holder.emit as Method) : undefined;
  // An inherited method is looked up each time, so that a later patch of it, as by `node:domain`, is not shut out.
  function emit(this: EventEmitter, ...args: unknown[]): boolean {
    return intercept(() => (own ?? Object.getPrototypeOf(holder).emit).apply(this, args), args, this);
  }
  defineHidden(holder, 'emit', emit);
  host.installed(() => {
    if (holder.emit !== emit) return;
    followed.delete(holder);
    if (own) holder.emit = own;
    else Reflect.deleteProperty(holder, 'emit');
  });
}
