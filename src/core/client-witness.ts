import type { Context } from '@opentelemetry/api';
import { now } from '../support/clock.ts';
import { activeContext } from '../support/otel.ts';
import type { Server } from '../wire/providers.ts';
import { Call, type CallRequest, type Witness } from './call.ts';
import { workIn } from './context.ts';
import { COMPLETED, DRAINED, endingOfLeaving, stopOfWholeBody, threw } from './evidence.ts';
import type { Watcher } from './response.ts';
import { startCall } from './start-call.ts';

const transportIds = new WeakMap<object, symbol>();

/** Stands for a transport, which may hold the app's stream and so must not be held by an open call. */
function idOf(transport: object): symbol {
  if (!transportIds.has(transport)) transportIds.set(transport, Symbol());
  return transportIds.get(transport)!;
}

/** What a patched client can tell of a call. It joins the attempt under way, or is a direct call. */
export class ClientWitness implements Witness, Watcher {
  readonly layer = 'client';
  clientSignal?: AbortSignal;
  readonly transportId: symbol;
  private readonly call: Call;
  private requestCount = 0;
  private resultCount = 0;
  private headersAt = Infinity;
  private awaitedAt?: number;

  /** `transport` is the client's object that sends the requests, and that later finds this witness. */
  constructor(transport: object, request: CallRequest, body: unknown) {
    this.transportId = idOf(transport);
    this.call = startCall(this, request, body, activeContext(), now());
  }

  /** The witness of the open call that `transport` is working on. */
  static of(transport: object): ClientWitness | undefined {
    const work = workIn(activeContext());
    const reader = work instanceof Call && !work.ending ? work.reader : undefined;
    return reader instanceof ClientWitness && reader.transportId === idOf(transport) ? reader : undefined;
  }

  /** What the client runs in, so that HTTP spans nest under the call and its transport finds it. */
  get context(): Context {
    return this.call.context;
  }

  get isAwaited(): boolean {
    return this.awaitedAt !== undefined;
  }

  get isUnread(): boolean {
    return this.call.isUnread;
  }

  /** Counts a request, and says whether it is the first. */
  countRequest(): boolean {
    if (this.requestCount++ > 0) this.call.resent();
    return this.requestCount === 1;
  }

  /** A client's helpers derive promises from its own, and each hands over the result again. */
  isFirstResult(): boolean {
    return this.resultCount++ === 0 && !this.call.ending;
  }

  located(server: Server | undefined): void {
    this.call.located(this, server);
  }

  identified(responseId: unknown): void {
    this.call.identified(this, responseId);
  }

  /** The app has begun to wait for the parsed response. */
  awaited(at: number): void {
    this.awaitedAt ??= at;
  }

  /** The call is abandoned with `handle` if the app never waits for it. */
  headersCame(handle: object, at: number): void {
    this.headersAt = at;
    // If the app is waiting, the time until it has the stream is the client's and not its own.
    if (this.awaitedAt === undefined) this.opened(handle, at);
  }

  /** The call is abandoned once the app lets go of `stream`. */
  opened(stream: object, at: number, clientSignal?: AbortSignal): void {
    this.clientSignal = clientSignal;
    this.call.opened(this, at);
    this.abandonWith(stream);
  }

  abandonWith(handle: object): void {
    this.call.abandonWith(handle);
  }

  /** The app has taken the HTTP response, and reads it without the client. */
  takenRaw(at: number): void {
    if (this.isAwaited || this.call.handOverToSocket(this, at)) return;
    this.call.hidden(this);
    this.call.stopped(this, COMPLETED, Math.min(this.headersAt, at));
  }

  /** A response that came whole. */
  responded(body: unknown, seenAt: number): void {
    // The time that it lay waiting for the app to await it is not the provider's.
    const at = seenAt - Math.max(0, (this.awaitedAt ?? seenAt) - this.headersAt);
    this.call.received(this, body, at);
    this.call.stopped(this, stopOfWholeBody(typeof body === 'object' && body !== null), at);
  }

  pulled(at: number): void {
    this.call.pulled(this, at);
  }

  received(chunk: unknown, at: number): void {
    this.call.received(this, chunk, at);
  }

  drained(at: number): void {
    this.call.stopped(this, DRAINED, at);
  }

  failed(error: unknown, at: number): void {
    this.call.stopped(this, threw(error), at);
  }

  closed(at: number, thrown?: unknown): void {
    const ending = this.call.request.closingMeans?.() ?? endingOfLeaving(thrown);
    this.call.stopped(this, { kind: 'interrupted', ending }, at);
  }
}
