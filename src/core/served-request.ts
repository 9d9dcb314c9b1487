import type { Context, Span } from '@opentelemetry/api';
import { deliveryFigures, TextAccount, type DeliveryFigures } from '../meter/delivery-meter.ts';
import { between, now } from '../support/clock.ts';
import { withServed } from './context.ts';
import { CONSUMER_CLOSED, FINISHED, type Ending } from './ending.ts';
import type { Failure } from './failure.ts';
import { loop } from './heartbeat.ts';
import { host } from './host.ts';
import { trackOpen } from './open-work.ts';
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
  peerAddress(): string | undefined;
}

/** What the source knows of the response, at any moment. */
export interface Answer {
  /** Absent until the response has begun. */
  readonly status: number | undefined;
  readonly route: string | undefined;
  readonly encoding: string | undefined;
  readonly isDeclaredStream: boolean;
  /** True while the user is not taking what was written. */
  readonly isCongested: boolean;
  readonly hasUserLeft: boolean;
  readonly isCutOff: boolean;
  /** The span that the app's own instrumentation has made for the request, found from work under it. */
  spanAbove(context: Context): Span | undefined;
}

type Outcome = 'streamed' | 'buffered' | 'whole' | 'client_left';

export interface Delivery extends DeliveryFigures {
  readonly outcome: Outcome;
  readonly encoding: string | undefined;
  readonly unreadMs?: number;
}

/** The longest that a request's span waits for the calls which its user left behind. */
const MAX_UNREAD_MS = 10 * 60_000;
/** gzip sends a header of this size as soon as it is given anything. */
const MAX_PREAMBLE_BYTES = 10;

/** One request to the app's own HTTP server, and what its user got of the streams that it opened. */
export class ServedRequest extends Work {
  /** Absent if no response was begun. */
  status: number | undefined;
  route: string | undefined;
  /** What the app's handler threw. */
  thrown: Failure | undefined;
  /** Present once the response has closed, if the request streamed from an LLM. */
  delivery: Delivery | undefined;
  leftAt: number | undefined;
  /** Runs once the outputs have had the request. */
  afterEnd?: () => void;
  /** Absent once the response has closed, since calls may hold this record for longer. */
  private answer: Answer | undefined;
  private accounts?: Map<Work, TextAccount>;
  private closedAt = NaN;
  private openWorkCount = 0;
  private lastWorkEndedAt = 0;
  private bytesWritten = 0;

  /** Without `ownsSpan`, the app's own instrumentation makes the span and the HTTP metric. */
  constructor(
    readonly request: VisitorRequest,
    answer: Answer,
    context: Context,
    readonly ownsSpan: boolean,
  ) {
    super(originIn(context), host.settings, now());
    this.answer = answer;
    if (ownsSpan) this.startSpan(() => host.spans.ofRequest(this));
    this.context = withServed(this.context, this);
    trackOpen(this);
    host.announce('requestStarted', this);
  }

  override get needsHeartbeat(): boolean {
    return false;
  }

  get isDelivering(): boolean {
    return this.accounts !== undefined;
  }

  /** A call or an operation has begun under the request. */
  workBegan(work: Work, isStream: boolean): void {
    this.openWorkCount++;
    if (!this.answer) return;
    if (isStream) this.accounts ??= new Map();
    this.span ??= this.answer.spanAbove(work.origin.context);
    this.settleAll();
    // What a call that has ended said, and that is still unwritten, was for this next one.
    this.accounts?.forEach((account, earlier) => earlier.ending && account.dropLump());
  }

  workEnded(at: number): void {
    this.lastWorkEndedAt = Math.max(this.lastWorkEndedAt, at);
    if (--this.openWorkCount === 0 && this.leftAt !== undefined) queueMicrotask(() => this.endIfDone());
  }

  textCame(call: Work, chars: number, arrivedAt: number, at: number): void {
    const { accounts, answer } = this;
    if (!accounts || !answer) return;
    this.settleAll();
    let account = accounts.get(call);
    if (!account) accounts.set(call, (account = new TextAccount()));
    account.textCame(chars, arrivedAt, at - loop.delayAt(at), answer.isCongested);
  }

  wrote(bytes: number): void {
    this.bytesWritten += bytes;
    if (!this.accounts || (this.bytesWritten <= MAX_PREAMBLE_BYTES && this.answer?.encoding)) return;
    const at = now();
    const moment = { at, freeAt: at - loop.delayAt(at) };
    for (const account of this.accounts.values()) account.wrote(bytes, moment);
  }

  responseClosed(): void {
    const { answer, accounts } = this;
    if (!answer) return;
    this.closedAt = now();
    this.status = answer.status;
    this.route = answer.route;
    if (answer.hasUserLeft) this.leftAt = this.closedAt;
    this.settleAll();
    if (accounts) {
      const figures = deliveryFigures([...accounts.values()], this.startedAt);
      const outcome = this.leftAt === undefined ? outcomeOf(figures, answer.isDeclaredStream) : 'client_left';
      this.delivery = { ...figures, outcome, encoding: answer.encoding };
    }
    this.answer = this.accounts = undefined;
  }

  /** The span of a request whose user has left waits for its calls, to say how long they went on. */
  endIfDone(): void {
    if (this.delivery?.outcome !== 'client_left' || this.openWorkCount === 0) this.interrupt(FINISHED);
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
    if (this.answer?.isCutOff || now() - this.closedAt > MAX_UNREAD_MS) this.interrupt(CONSUMER_CLOSED);
  }

  private settleAll(): void {
    if (!this.accounts) return;
    const isCompressed = this.bytesWritten > 0 && this.answer?.encoding !== undefined;
    for (const account of this.accounts.values()) account.settle(isCompressed);
  }
}

function outcomeOf({ isMostlyHeld, isOneLump }: DeliveryFigures, isDeclaredStream: boolean): Outcome {
  if (isDeclaredStream) return isMostlyHeld ? 'buffered' : 'streamed';
  return isMostlyHeld || isOneLump ? 'whole' : 'streamed';
}
