// One request to the app's server, as Node's objects show it.
import type { Context, Span } from '@opentelemetry/api';
import { getRPCMetadata, type RPCMetadata } from '@opentelemetry/core';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { servedIn } from '../../core/context.ts';
import type { Answer, ServedRequest } from '../../core/served-request.ts';
import { guarded } from '../../support/log.ts';
import { activeContext } from '../../support/otel.ts';
import { fields, shortText } from '../../wire/json.ts';
import { toBuffer } from '../network/request-watcher.ts';
import { expressRoute } from './express-route.ts';

const STREAM_TYPE = /^content-type: *(text\/event-stream|application\/(x-)?(ndjson|jsonl|json-seq|stream\+json))/im;
/** A text of unknown length, as `ai` sends. Express's `send()` behind compression has an ETag. */
const PLAIN_TYPE = /^content-type: *text\/plain/im;
const WHOLE_BODY = /^(content-length|etag):/im;
const ENCODING = /^content-encoding: *(?!identity)([\w-]+)/im;
/** A user who has had this closes the connection, as an EventSource must, and has missed nothing. */
const LAST_EVENT = /(^|\n)(data: ?\[DONE\]|event: ?(done|end)(\n.+)*)\s*$/;
const MAX_LAST_EVENT_BYTES = 256;

export class NodeAnswer implements Answer {
  /** Where OTel's instrumentations of Express, Koa and others put the route. */
  rpc: RPCMetadata | undefined;
  /** Set by a framework that keeps its route to itself. */
  routeOfFramework?: () => unknown;
  lastWritten: string | Uint8Array = '';
  private hadUserLeft = false;
  private readonly socket: Socket;
  private knownEncoding?: string | null;

  constructor(
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
  ) {
    this.socket = request.socket;
  }

  get status(): number | undefined {
    return this.response.headersSent ? this.response.statusCode : undefined;
  }

  get route(): string | undefined {
    const find = (): unknown => this.routeOfFramework?.() ?? nextRoute(this.request) ?? expressRoute(this.request);
    return this.rpc?.route ?? shortText(guarded('finding a route', find));
  }

  get encoding(): string | undefined {
    if (this.knownEncoding === undefined && this.head) this.knownEncoding = ENCODING.exec(this.head)?.[1] ?? null;
    return this.knownEncoding ?? undefined;
  }

  get declaredAs(): Answer['declaredAs'] {
    const { head } = this;
    if (STREAM_TYPE.test(head)) return 'stream';
    return PLAIN_TYPE.test(head) && !WHOLE_BODY.test(head) ? 'text' : undefined;
  }

  get isCongested(): boolean {
    return this.response.writableNeedDrain;
  }

  /** A response that the app itself destroys has an error, or a socket that the other side never closed. */
  get hasUserLeft(): boolean {
    const { response, socket } = this;
    const isGone = !response.writableEnded && !response.errored && (socket.readableEnded || socket.errored !== null);
    return this.hadUserLeft || (isGone && !LAST_EVENT.test(tailOf(this.lastWritten)));
  }

  get isEnded(): boolean {
    return this.response.writableEnded;
  }

  get isCutOff(): boolean {
    return this.socket.destroyed && !this.response.socket;
  }

  /** The request is aborted before the response closes, and a listener may end the response in between. */
  noteAbort(): void {
    this.hadUserLeft = this.hasUserLeft;
  }

  spanAbove(context: Context): Span | undefined {
    return (this.rpc ??= getRPCMetadata(context))?.span;
  }

  /** `getHeader()` knows nothing of the headers that were given to `writeHead()`. */
  private get head(): string {
    return (this.response as { _header?: string | null })._header ?? '';
  }
}

export interface Served {
  readonly record: ServedRequest;
  readonly answer: NodeAnswer;
}

/** The requests whose responses are open, by the request, by the response and by the record. */
export const openRequests = new Map<unknown, Served>();

/** `subject` is Node's request, or else the request is the one that the code runs under. */
export function nameRoute(routeOf: () => unknown, subject: unknown = servedIn(activeContext())): void {
  const served = openRequests.get(subject);
  // A later match is of a request that the app makes to itself, unless a wildcard has handed this one on.
  const earlier = served?.answer.routeOfFramework?.();
  if (served && (typeof earlier !== 'string' || earlier.endsWith('*'))) served.answer.routeOfFramework = routeOf;
}

function tailOf(chunk: string | Uint8Array): string {
  return typeof chunk === 'string'
    ? chunk.slice(-MAX_LAST_EVENT_BYTES)
    : toBuffer(chunk).subarray(-MAX_LAST_EVENT_BYTES).toString();
}

function nextRoute(request: IncomingMessage): unknown {
  const { match } = fields(Reflect.get(request, Symbol.for('NextInternalRequestMeta')));
  return fields(fields(match).definition).pathname;
}
