import { trace, type Context } from '@opentelemetry/api';
import type { ModelPrices } from '../pricing/prices.ts';
import type { Watcher } from '../instrumentation/tap.ts';
import { withAttempt } from './context.ts';
import { settleAccounts, type AdapterReport } from './accounts.ts';
import { Call, type CallRequest } from './call.ts';
import { CONSUMER_CLOSED, endingOfThrow, FINISHED, type Ending } from './ending.ts';
import { announce } from './host.ts';
import type { Operation } from './operation.ts';
import { originIn, type Origin } from './scope.ts';
import { Totals } from '../pricing/totals.ts';

export interface AttemptPlan {
  /** The provider's name in the app's own chain. */
  readonly alias: string;
  /** What is known of the call before any client makes it. */
  readonly request: CallRequest;
  readonly prices?: ModelPrices | undefined;
  /** True if the adapter will report the cost of what is usually one call, so that its span waits for that. */
  readonly awaitsReport?: boolean;
}

/** One provider's turn in an operation. It is usually one call; an agent's turns or an adapter's retries are more. */
export class Attempt implements Watcher {
  readonly operation: Operation;
  readonly plan: AttemptPlan;
  /** The attempt before this one, if it failed. */
  readonly afterFailureOf: Attempt | undefined;
  readonly number: number;
  readonly startedAt: number;
  readonly totals = new Totals();
  readonly firstCall: Call;
  lastCall: Call;
  /** What the adapter runs in, so that a client under it finds this attempt. */
  readonly sourceContext: Context | undefined;
  report: AdapterReport | undefined = undefined;
  ending: Ending | undefined = undefined;
  endedAt = 0;

  private readonly openCalls: Call[] = [];
  private heldCall: Call | undefined = undefined;
  /** When the adapter ended without an error. The attempt ends with its operation, after any late report. */
  private sourceEndedAt: number | undefined = undefined;

  constructor(operation: Operation, plan: AttemptPlan, body: unknown, at: number) {
    const previous = operation.attempt;
    this.operation = operation;
    this.plan = plan;
    this.afterFailureOf = previous?.ending?.failure && previous;
    this.number = operation.attempts.length + 1;
    this.startedAt = at;
    announce('attemptStarted', this);

    const { isDirect, origin, context } = operation;
    const callOrigin = isDirect ? origin : { ...origin, context };
    this.firstCall = this.lastCall = new Call(
      this,
      isDirect ? 'client' : 'provisional',
      callOrigin,
      plan.request,
      body,
      at,
    );
    this.sourceContext = isDirect ? undefined : withAttempt(this.firstCall.context, this);
  }

  get isUnderWay(): boolean {
    return !this.ending && this.sourceEndedAt === undefined;
  }

  get isFallback(): boolean {
    return this.afterFailureOf !== undefined && this.afterFailureOf.plan.alias !== this.plan.alias;
  }

  /** An embedding made on the way to a chat call, as for retrieval, must not claim that call. */
  accepts({ operationName }: CallRequest): boolean {
    const { kind, request } = this.firstCall;
    return kind !== 'provisional' || operationName !== 'embeddings' || request.operationName === 'embeddings';
  }

  /** A patched client calls the provider. The first such call claims the provisional one. */
  startCall(request: CallRequest, body: unknown, context: Context, at: number): Call {
    let call = this.firstCall;
    if (call.kind === 'provisional') call.claim(request, body, at);
    else {
      this.releaseHeldCall(undefined);
      call = this.lastCall = new Call(this, 'client', this.originBeside(context), request, body, at);
    }
    this.openCalls.push(call);
    return call;
  }

  /** The adapter's work is measured elsewhere, by a nested operation or a call made earlier, and must not count twice. */
  delegate(): void {
    if (this.firstCall.kind === 'provisional') this.firstCall.kind = 'hollow';
  }

  /** Later work in the attempt is no part of its first call, so it goes beside that call's span and not under it. */
  originBeside(context: Context): Origin {
    const { span, kind } = this.firstCall;
    const parent = this.operation.span;
    const isUnderFirstCall = kind === 'client' && parent && trace.getSpan(context) === span;
    return originIn(isUnderFirstCall ? trace.setSpan(context, parent) : context);
  }

  pulled(at: number): void {
    if (this.firstCall.kind === 'provisional') this.firstCall.pulled(at);
  }

  received(chunk: unknown, at: number): void {
    if (this.firstCall.kind === 'provisional') this.firstCall.received(chunk, at);
  }

  drained(at: number): void {
    this.sourceEndedAt ??= at;
  }

  closed(at: number): void {
    this.interrupt(CONSUMER_CLOSED, at);
  }

  failed(error: unknown, at: number): void {
    if (this.ending) return;
    const ending = endingOfThrow(error, this.plan.request.signal);
    // Adapters wrap errors, so the wire knows the reason better.
    const onWire = this.lastCall.ending;
    const isBlurred = ending.termination === 'error' && onWire?.termination === 'error';
    if (this.firstCall.kind !== 'client') this.firstCall.end(ending, at);
    this.end(isBlurred ? { ...ending, reason: onWire.reason } : ending, at);
  }

  /** Ends the attempt as its source ended, or else for the given reason from outside. */
  interrupt(ending: Ending, at: number): void {
    if (this.ending) return;
    if (this.sourceEndedAt === undefined) this.cutShort(ending, at);
    else this.endWithSource(this.sourceEndedAt);
  }

  callEnded(call: Call): void {
    const index = this.openCalls.indexOf(call);
    if (index !== -1) this.openCalls.splice(index, 1);
    const isOnlyCall = call === this.firstCall && call === this.lastCall;
    if (isOnlyCall && this.plan.awaitsReport && !this.ending && call.kind === 'client' && call.ending === FINISHED) {
      this.heldCall = call;
    } else this.publish(call, call.kind === 'provisional' ? this.report : undefined);

    if (!this.operation.isDirect) return;
    this.end(call.ending!, call.endedAt);
    this.operation.end(call.ending!, call.endedAt);
  }

  private cutShort(ending: Ending, at: number): void {
    const { firstCall, lastCall } = this;
    if (firstCall.kind !== 'client') firstCall.interrupt(ending, at);
    for (const call of this.openCalls.slice()) call.interrupt(ending, at);
    // A consumer that leaves after the provider's finish has cut nothing short.
    this.end(this.plan.request.streamed ? (lastCall.ending ?? ending) : ending, at);
  }

  private endWithSource(at: number): void {
    const { firstCall, lastCall } = this;
    const { streamed } = this.plan.request;
    if (firstCall.kind !== 'client') {
      firstCall.reading.finished ||= firstCall.kind === 'hollow' || !streamed || this.report !== undefined;
      firstCall.drained(at);
    }
    for (const call of this.openCalls.slice()) if (call.reading.finished) call.drained(at);
    // An adapter ends quietly on a stream that was cut or aborted. If it left the stream itself, it had enough.
    const onWire = lastCall.ending;
    this.end(streamed && onWire && onWire !== CONSUMER_CLOSED ? onWire : FINISHED, at);
  }

  private end(ending: Ending, at: number): void {
    this.ending = ending;
    this.endedAt = at;
    this.releaseHeldCall(this.report);
    announce('attemptEnded', this);
  }

  private releaseHeldCall(report: AdapterReport | undefined): void {
    const call = this.heldCall;
    this.heldCall = undefined;
    if (call) this.publish(call, report);
  }

  private publish(call: Call, report: AdapterReport | undefined): void {
    if (call.kind !== 'hollow') {
      settleAccounts(call, report);
      this.addToTotals(call);
    }
    announce('callEnded', call);
  }

  private addToTotals(call: Call): void {
    this.totals.add(call.reading.usage, call.cost);
    this.operation.totals.add(call.reading.usage, call.cost);
    if (this.firstCall.kind === 'hollow') this.lastCall = call;
    this.operation.outerAttempt?.addToTotals(call);
  }
}
