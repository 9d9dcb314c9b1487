import { trace, type Context } from '@opentelemetry/api';
import type { ModelPrices } from '../pricing/prices.ts';
import { Totals } from '../pricing/totals.ts';
import type { Reading } from '../wire/reading.ts';
import type { AdapterReport } from './accounts.ts';
import { Call, type CallRequest, type Witness } from './call.ts';
import type { EarlierCalls } from './earlier-calls.ts';
import { CONSUMER_CLOSED, FINISHED, type Ending } from './ending.ts';
import { endingOfSignal } from './error-endings.ts';
import { COMPLETED, decideEnding, DRAINED, threw, type Stop } from './evidence.ts';
import { host } from './host.ts';
import type { Operation } from './operation.ts';
import type { Watcher } from './response.ts';
import { originIn } from './scope.ts';
import { hasEnded } from './views.ts';

export interface AttemptPlan {
  /** The provider's name in the app's own chain. */
  readonly alias: string;
  /** What is known of the call before any client makes it. */
  readonly request: CallRequest;
  readonly prices?: ModelPrices;
  /** True if the adapter will report the cost of what is usually one call, so that its span waits for that. */
  readonly awaitsReport?: boolean;
  /** True if earlier attempts go on beside this one. */
  readonly isConcurrent?: boolean;
  /** True if the adapter cannot be run in the attempt's context, so that its request is matched by its model. */
  readonly isOutsideContext?: boolean;
  /** Names that the app has given itself, which stand whatever the socket shows. */
  readonly names?: { readonly provider?: string; readonly model?: string };
  /** Present if the stream may come from a request that was made before the attempt began. */
  readonly earlierCalls?: EarlierCalls;
}

/**
 * One provider's turn in an operation, and the adapter's witness of its first call.
 * It is usually that one call; an agent's turns or an adapter's retries are more.
 */
export class Attempt implements Witness, Watcher {
  readonly layer = 'adapter';
  readonly previous: Attempt | undefined;
  /** The attempt before this one, if it had failed. */
  readonly afterFailureOf: Attempt | undefined;
  readonly number: number;
  readonly startedAt: number;
  readonly totals = new Totals();
  readonly firstCall: Call;
  lastCall: Call;
  ending?: Ending;
  endedAt = NaN;
  /** What the first call made of the adapter's latest chunk, if it read that. */
  lastReading?: Reading;

  private readonly openCalls = new Set<Call>();
  private readonly hasBody: boolean;
  private earlierCalls: EarlierCalls | undefined;
  private heldCall?: Call;
  private isHidden = false;
  private report?: AdapterReport;
  /** When the adapter ended without an error. The attempt ends with its operation, after any late report. */
  private drainedAt?: number;

  constructor(
    readonly operation: Operation,
    readonly plan: AttemptPlan,
    body: unknown,
    at: number,
  ) {
    this.previous = operation.attempt;
    this.afterFailureOf = this.previous?.ending?.failure && this.previous;
    this.number = operation.attempts.length + 1;
    this.startedAt = at;
    this.earlierCalls = plan.earlierCalls;
    this.hasBody = body !== undefined;
    const origin = { ...operation.origin, context: operation.context };
    this.firstCall = this.lastCall = new Call(this, plan.request, body, origin, at, this);
    host.announce('attemptStarted', this);
  }

  /** What the adapter runs in, so that a client under it finds this attempt. */
  get sourceContext(): Context {
    return this.firstCall.context;
  }

  get isUnderWay(): boolean {
    return !this.ending && this.drainedAt === undefined;
  }

  get isFallback(): boolean {
    return this.afterFailureOf !== undefined && this.afterFailureOf.plan.alias !== this.plan.alias;
  }

  /** Whether the adapter's chunks are seen, and are all of this call. Among several calls, nothing tells whose one is. */
  isRelayOf(call: Call): boolean {
    return this.plan.request.streamed && !this.isHidden && call === this.firstCall;
  }

  /** A layer beneath the adapter sees a request. The first is the adapter's own call, and each further one is new. */
  join(by: Witness, request: CallRequest, body: unknown, context: Context, at: number): Call | undefined {
    const { firstCall } = this;
    if (firstCall.isUnjoined) {
      // An embedding made on the way to a chat call, as for retrieval, is not that call.
      if (request.operationName === 'embeddings' && firstCall.request.operationName !== 'embeddings') return undefined;
      this.attach(by, request, body, at);
    } else {
      this.lastCall.dropRelay(at);
      this.publishHeldCall(undefined);
      this.lastCall = new Call(
        by,
        by.layer === 'socket' ? { ...request, signal: this.plan.request.signal } : request,
        body,
        originIn(this.besideFirstCall(context)),
        at,
        this,
      );
    }
    this.openCalls.add(this.lastCall);
    return this.lastCall;
  }

  /** The adapter's work is measured elsewhere, by a nested operation or a call made earlier, and must not count twice. */
  delegate(): void {
    this.firstCall.delegate();
  }

  /** Later work in the attempt is no part of its first call, so it goes beside that call's span and not under it. */
  besideFirstCall(context: Context): Context {
    const { span, isProvisional } = this.firstCall;
    const parent = this.operation.span;
    return !isProvisional && parent && trace.getSpan(context) === span ? trace.setSpan(context, parent) : context;
  }

  /** Is called for each chunk that only the adapter has seen, until one has an id or output by which to know the stream. */
  lookForEarlierCall(isLastChance: boolean = false): void {
    const { reading } = this.firstCall.response;
    if (!this.earlierCalls || !this.firstCall.isUnjoined || !(reading.id || reading.isOutput || isLastChance)) return;
    const call = this.earlierCalls.find(reading);
    this.earlierCalls = undefined;
    if (!call) return;
    this.delegate();
    this.lastCall = call;
    call.sumIn(this);
  }

  checkSilence(): void {
    for (const call of new Set([this.firstCall, ...this.openCalls])) call.checkSilence();
  }

  /** The adapter cannot see its stream's chunks. */
  hidden(): void {
    this.isHidden = true;
    this.firstCall.hidden(this);
  }

  reported(report: AdapterReport | undefined): void {
    this.report = report;
  }

  pulled(at: number): void {
    if (this.lastCall.response.isHeld) this.lastCall.pulled(this, at);
  }

  received(chunk: unknown, at: number): void {
    this.lastReading = this.lastCall.isReadBy(this) ? this.lastCall.response.reading : undefined;
    this.lastCall.received(this, chunk, at);
  }

  drained(at: number): void {
    this.lookForEarlierCall(true);
    this.drainedAt ??= at;
  }

  closed(at: number): void {
    this.interrupt(CONSUMER_CLOSED, at);
  }

  failed(error: unknown, at: number): void {
    if (this.ending) return;
    const stop = threw(error);
    this.lookForEarlierCall(true);
    for (const call of [this.firstCall, this.lastCall]) call.stopped(this, stop, at);
    this.end(stop, at);
  }

  /** Ends the attempt as its adapter ended, or else for the given reason from outside. */
  interrupt(ending: Ending, at: number): void {
    if (this.ending) return;
    const { firstCall, drainedAt } = this;
    if (drainedAt === undefined) {
      for (const call of [firstCall, ...this.openCalls]) call.interrupt(ending, at);
      return this.end({ kind: 'interrupted', ending }, at);
    }
    const isWhole = firstCall.isDelegated || !this.plan.request.streamed || this.report !== undefined;
    for (const call of [firstCall, this.lastCall]) call.stopped(this, isWhole ? COMPLETED : DRAINED, drainedAt);
    for (const call of this.openCalls) if (call.response.reading.finished) call.interrupt(FINISHED, drainedAt);
    this.end(COMPLETED, drainedAt);
  }

  callEnded(call: Call): void {
    this.openCalls.delete(call);
    const isOnlyCall = call === this.firstCall && call === this.lastCall;
    if (call.isProvisional) call.publish(this.report);
    else if (isOnlyCall && this.plan.awaitsReport && !this.ending && call.ending === FINISHED) this.heldCall = call;
    else call.publish(undefined);
  }

  addToTotals(call: Call): void {
    for (const { totals } of [this, this.operation]) totals.add(call.response.reading.usage, call.cost, call.wasServed);
    if (this.firstCall.isDelegated) this.lastCall = call;
    this.operation.summedIn?.addToTotals(call);
  }

  /** A client describes the call itself. The socket knows no signal, and less of an unknown host than the adapter. */
  private attach(by: Witness, seen: CallRequest, body: unknown, at: number): void {
    const { request, names } = this.plan;
    const { operationName, signal, readsAhead } = request;
    if (by.layer === 'client') return this.firstCall.attach(by, readsAhead ? { ...seen, readsAhead } : seen, body, at);
    const provider = names ? (names.provider ?? seen.provider) : (seen.server?.provider ?? request.provider);
    const model = names?.model ?? seen.model ?? request.model;
    const { streamed } = body === undefined ? request : seen;
    const merged = {
      ...seen,
      provider,
      isProviderCertain: names?.provider !== undefined,
      model,
      operationName,
      signal,
      streamed,
      readsAhead: readsAhead || !request.streamed,
    };
    this.firstCall.attach(by, merged, this.hasBody && model === request.model ? undefined : body, at);
  }

  private end(stop: Stop, at: number): void {
    const { streamed, signal } = this.plan.request;
    const { ending } = this.lastCall;
    // An adapter may abort a call and throw its own error, and an agent's run may succeed after a call has failed.
    const counts = stop.kind === 'threw' ? ending?.termination === 'error' : streamed;
    // The socket reads ahead, so the finish that it saw may be one that the consumer never got.
    const isSameStream = stop.kind !== 'interrupted' || this.lastCall.reader.layer !== 'socket';
    const beneath = counts ? { ending, isSameStream } : undefined;
    this.ending = decideEnding(stop, { abort: endingOfSignal(signal) }, beneath);
    this.endedAt = at;
    this.publishHeldCall(this.report);
    if (hasEnded(this)) host.announce('attemptEnded', this);
  }

  private publishHeldCall(report: AdapterReport | undefined): void {
    const call = this.heldCall;
    this.heldCall = undefined;
    call?.publish(report);
  }
}
