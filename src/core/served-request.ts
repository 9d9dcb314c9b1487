import type { Context, Span } from '@opentelemetry/api';
import { emitsChunkEvents } from '../config/settings.ts';
import { deliveryFigures, TextLedger, type DeliveryFigures, type TextAccount } from '../meter/delivery-meter.ts';
import { Series } from '../meter/series.ts';
import { between, now } from '../support/clock.ts';
import { withServed } from './context.ts';
import { CONSUMER_CLOSED, FINISHED, type Ending } from './ending.ts';
import { describeFailure, type Failure } from './failure.ts';
import { loop } from './heartbeat.ts';
import { host } from './host.ts';
import { originIn } from './scope.ts';
import { Work } from './work.ts';

/** As the visitor sent it. All but the method, the scheme, the version and the host is content. */
export interface VisitorRequest {
  readonly method: string;
  readonly scheme: 'http' | 'https';
  readonly httpVersion: string;
  readonly host: string | undefined;
  readonly target: string;
  readonly userAgent: string | undefined;
  readonly forwardedFor: string | undefined;
  /** Absent while content is off, since finding it takes a system call. */
  readonly peerAddress: string | undefined;
}

/** What the source knows of the response, at any moment. */
export interface ServedResponse {
  /** Absent until the response has begun. */
  readonly status: number | undefined;
  readonly route: string | undefined;
  readonly encoding: string | undefined;
  /** `text` is plain text of no stated length, which may be either a stream or one body. */
  readonly declaredAs: 'stream' | 'text' | undefined;
  /** True while the user is not taking what was written. */
  readonly isCongested: boolean;
  readonly hasUserLeft: boolean;
  /** True once the app has ended the response, and so has nothing more to ask a provider for. */
  readonly isEnded: boolean;
  readonly isCutOff: boolean;
  /** The span that the app's own instrumentation has made for the request, found from work under it. */
  spanAbove(context: Context): Span | undefined;
  /** Nothing more is asked of it. */
  released(): void;
}

type Outcome = 'streamed' | 'buffered' | 'whole' | 'client_left';

export interface Delivery extends Pick<DeliveryFigures, 'firstArrivalMs' | 'ttftMs' | 'maxDelayMs'> {
  readonly outcome: Outcome;
  readonly encoding: string | undefined;
  readonly unreadMs?: number;
}

/** The longest that a request's span waits for the calls which its user left behind. */
const MAX_UNREAD_MS = 10 * 60_000;
/** The longest that it waits for another call, as while an agent runs a tool. */
const MAX_IDLE_MS = 10_000;
const MAX_STREAMING_ROUTES = 1000;
const streamingRoutes = new Set<string>();
/** gzip sends a header of this size as soon as it is given anything. */
const MAX_PREAMBLE_BYTES = 10;

const LEFT_BEFORE_STREAM: Delivery = { ...deliveryFigures([], 0), outcome: 'client_left', encoding: undefined };

/** One request to the app's own HTTP server, and what its user got of the streams that it opened. */
export class ServedRequest extends Work {
  /** Absent if no response was begun. */
  status: number | undefined;
  route: string | undefined;
  /** What the app's handler threw. */
  thrown: Failure | undefined;
  /** Present once the response has closed, if the request streamed from an LLM. */
  delivery: Delivery | undefined;
  /** The bytes of each write. Present from the first stream with chunk events, which a Registry's own policy can turn on. */
  writes: Series | undefined;
  leftAt: number | undefined;
  /** Absent once the response has closed, since calls may hold this record for longer. */
  response: ServedResponse | undefined;
  private isSeenLate = false;
  private afterEnd?: () => void;
  private ledger?: TextLedger;
  private hasBegunAmidText = false;
  private closedAt = NaN;
  private openWorkCount = 0;
  private lastWorkEndedAt = 0;
  private wasWorkCutShort = false;
  private isAppDone = false;
  private bytesWritten = 0;

  /** Without `ownsSpan`, the app's own instrumentation makes the span and the HTTP metric. */
  constructor(
    readonly request: VisitorRequest,
    response: ServedResponse,
    context: Context,
    readonly ownsSpan: boolean,
  ) {
    super(originIn(context), host.settings, now());
    this.response = response;
    this.context = withServed(this.context, this);
    if (ownsSpan) this.startSpan(() => host.spans.ofRequest(this));
    this.tracking.opened();
    host.announce('requestStarted', this);
  }

  override get needsHeartbeat(): boolean {
    return false;
  }

  get isDelivering(): boolean {
    return this.ledger !== undefined;
  }

  /** The request came before we had started, so no time from its start is known. */
  seenLate(): void {
    this.isSeenLate = true;
  }

  /** For a source that adds values of its own to what the request runs in. */
  extendContext(extend: (context: Context) => Context): void {
    this.context = extend(this.context);
  }

  handlerThrew(error: unknown): void {
    this.thrown = describeFailure(error);
  }

  /** `then` runs once the outputs have had the request. */
  whenEnded(then: () => void): void {
    this.afterEnd = then;
  }

  /** A call or an operation has begun under the request. */
  workBegan(work: Work, isStream: boolean): void {
    this.openWorkCount++;
    if (isStream && this.leftAt !== undefined && !this.ending) this.delivery ??= LEFT_BEFORE_STREAM;
    if (!this.response) return;
    if (isStream) this.followStream(work);
    this.span ??= this.response.spanAbove(work.origin.context);
    this.settleAll();
    this.ledger?.callBegan(this.isCompressorHolding);
  }

  workEnded(work: Work): void {
    this.wasWorkCutShort = work.ending?.termination === 'aborted';
    this.lastWorkEndedAt = Math.max(this.lastWorkEndedAt, work.endedAt);
    if (--this.openWorkCount === 0 && this.leftAt !== undefined) queueMicrotask(() => this.endIfDone());
  }

  /** At a call's first text. Absent if the response has closed. */
  openAccount(call: Work): TextAccount | undefined {
    return this.response && this.followStream(call).openAccount();
  }

  textEnded(account: TextAccount): void {
    this.ledger?.callEnded(account);
  }

  textCame(account: TextAccount, chars: number, arrivedAt: number, at: number): void {
    const { response, ledger } = this;
    if (!response || !ledger) return;
    this.settleAll();
    this.hasBegunAmidText ||= response.status !== undefined;
    ledger.awaitWrite(account);
    account.textCame(chars, arrivedAt, at - loop.delayAt(at), response.isCongested);
  }

  /** For a string, `bytes` is only its length, which takes no time to find. */
  wrote(bytes: number, chunk: string | Uint8Array): void {
    this.bytesWritten += bytes;
    if (!this.ledger || (this.bytesWritten <= MAX_PREAMBLE_BYTES && this.response?.encoding)) return;
    const at = now();
    this.ledger.wrote(bytes, at, at - loop.delayAt(at));
    this.writes?.add(at, Buffer.byteLength(chunk));
  }

  responseClosed(): void {
    const { response, ledger } = this;
    if (!response) return;
    this.closedAt = now();
    this.status = response.status;
    this.route = response.route;
    this.isAppDone = response.isEnded;
    if (response.hasUserLeft) this.leftAt = this.closedAt;
    this.settleAll();
    if (ledger) {
      const figures = deliveryFigures(ledger.accounts, this.startedAt);
      const isStream = response.declaredAs === 'stream' || (response.declaredAs === 'text' && this.hasBegunAmidText);
      const outcome = this.leftAt === undefined ? outcomeOf(figures, isStream) : 'client_left';
      const { isSeenLate } = this;
      this.delivery = {
        firstArrivalMs: isSeenLate ? undefined : figures.firstArrivalMs,
        ttftMs: isSeenLate ? undefined : figures.ttftMs,
        maxDelayMs: figures.maxDelayMs,
        outcome,
        encoding: response.encoding,
      };
      if (streamingRoutes.size < MAX_STREAMING_ROUTES) streamingRoutes.add(this.routeKey);
    }
    this.response = this.ledger = undefined;
    response.released();
  }

  /** The app has ended a response whose user had left. */
  appEnded(): void {
    this.isAppDone = true;
    this.endIfDone();
  }

  /** The span of a request whose user has left waits for its calls, to say how long they went on. */
  endIfDone(): void {
    if (!this.awaitsCalls) this.interrupt(FINISHED);
  }

  override interrupt(ending: Ending): void {
    if (this.ending) return;
    this.responseClosed();
    const { delivery, leftAt } = this;
    if (delivery && leftAt !== undefined) {
      const unreadUntil = this.openWorkCount > 0 ? now() : Math.max(leftAt, this.lastWorkEndedAt);
      this.delivery = { ...delivery, unreadMs: between(leftAt, unreadUntil) };
    }
    this.close(ending, this.closedAt);
    host.announce('requestServed', this);
    this.afterEnd?.();
  }

  /** Node never closes a response that was queued behind another on a connection that broke. */
  override checkUp(): void {
    if (this.response?.isCutOff || now() - this.closedAt > MAX_UNREAD_MS) this.interrupt(CONSUMER_CLOSED);
    else if (!this.response) this.endIfDone();
  }

  private get routeKey(): string {
    return `${this.request.method} ${this.route}`;
  }

  /** An app that has neither ended its response nor stopped a call has not noticed the user leave, and may call again. */
  private get awaitsCalls(): boolean {
    if (this.leftAt === undefined || !(this.delivery || streamingRoutes.has(this.routeKey))) return false;
    if (this.openWorkCount > 0) return true;
    return (
      !this.isAppDone && !this.wasWorkCutShort && now() - Math.max(this.leftAt, this.lastWorkEndedAt) < MAX_IDLE_MS
    );
  }

  /** gzip and deflate show by their preamble that they were given something. Brotli has none. */
  private get isCompressorHolding(): boolean {
    const encoding = this.bytesWritten <= MAX_PREAMBLE_BYTES ? this.response?.encoding : undefined;
    return encoding !== undefined && (this.bytesWritten > 0 || encoding === 'br');
  }

  private followStream(work: Work): TextLedger {
    if (emitsChunkEvents(work.settings)) this.writes ??= new Series();
    return (this.ledger ??= new TextLedger());
  }

  private settleAll(): void {
    this.ledger?.settle(this.bytesWritten > 0 && this.response?.encoding !== undefined);
  }
}

function outcomeOf({ isMostlyHeld, isOneLump }: DeliveryFigures, isDeclaredStream: boolean): Outcome {
  if (isDeclaredStream) return isMostlyHeld ? 'buffered' : 'streamed';
  return isMostlyHeld || isOneLump ? 'whole' : 'streamed';
}
