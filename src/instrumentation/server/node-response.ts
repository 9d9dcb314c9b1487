// One request to the app's server, as Node's objects show it.
import type { Context, Span } from '@opentelemetry/api';
import { getRPCMetadata, setRPCMetadata, type RPCMetadata } from '@opentelemetry/core';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { servedIn } from '../../core/context.ts';
import type { ServedResponse, ServedRequest } from '../../core/served-request.ts';
import { guarded } from '../../support/log.ts';
import { activeContext } from '../../support/otel.ts';
import { Stamp } from '../../support/stamp.ts';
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
const NEXT_META = Symbol.for('NextInternalRequestMeta');

export class NodeResponse implements ServedResponse {
  /** Where OTel's instrumentations of Express, Koa and others put the route. */
  rpc: RPCMetadata | undefined;
  record!: ServedRequest;
  /** Set by a framework that keeps its route to itself. */
  routeOfFramework?: () => unknown;
  lastWritten: string | Uint8Array = '';
  private hadUserLeft = false;
  private readonly socket: Socket;
  private knownEncoding?: string | null;

  constructor(
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    rpc: RPCMetadata | undefined,
  ) {
    this.rpc = rpc;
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

  get declaredAs(): ServedResponse['declaredAs'] {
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

  follow(record: ServedRequest): void {
    this.record = record;
    const { rpc } = this;
    if (rpc) {
      rpc.span = record.span!;
      record.extendContext((context) => setRPCMetadata(context, rpc));
    }
    this.stamp(this);
  }

  released(): void {
    this.stamp(undefined);
  }

  /** The request is aborted before the response closes, and a listener may end the response in between. */
  noteAbort(): void {
    this.hadUserLeft = this.hasUserLeft;
  }

  spanAbove(context: Context): Span | undefined {
    return (this.rpc ??= getRPCMetadata(context))?.span;
  }

  private stamp(open: this | undefined): void {
    OpenResponses.set(this.request, open);
    OpenResponses.set(this.response, open);
  }

  /** `getHeader()` knows nothing of the headers that were given to `writeHead()`. */
  private get head(): string {
    return (this.response as { _header?: string | null })._header ?? '';
  }
}

/** The responses that are open, by Node's request and by its response. */
export class OpenResponses extends Stamp {
  #response: NodeResponse | undefined;

  static of(subject: unknown): NodeResponse | undefined {
    return typeof subject === 'object' && subject !== null && #response in subject ? subject.#response : undefined;
  }

  static set(subject: object, open: NodeResponse | undefined): void {
    (#response in subject ? subject : new OpenResponses(subject)).#response = open;
  }
}

/** `request` is Node's, or else it is the one that the code runs under. */
export function nameRoute(routeOf: () => unknown, request?: unknown): void {
  const open = request ? OpenResponses.of(request) : servedIn(activeContext())?.response;
  if (!(open instanceof NodeResponse)) return;
  // A later match is of a request that the app makes to itself, unless a wildcard has handed this one on.
  const earlier = open.routeOfFramework?.();
  if (typeof earlier !== 'string' || earlier.endsWith('*')) open.routeOfFramework = routeOf;
}

function tailOf(chunk: string | Uint8Array): string {
  return typeof chunk === 'string'
    ? chunk.slice(-MAX_LAST_EVENT_BYTES)
    : toBuffer(chunk).subarray(-MAX_LAST_EVENT_BYTES).toString();
}

function nextRoute(request: IncomingMessage): unknown {
  const { match } = fields(Reflect.get(request, NEXT_META));
  return fields(fields(match).definition).pathname;
}
