import { combinePolicies, type CapturePolicy } from '../capture/policy.ts';
import type { SetUp } from '../meter/stream-meter.ts';
import { Totals } from '../pricing/totals.ts';
import { now } from '../support/clock.ts';
import { randomUUID } from '../support/uuid.ts';
import { Attempt, type AttemptPlan } from './attempt.ts';
import { capturesChunks, delegatingReader, HELD_GAP_SAMPLES, settingsUnder } from './call.ts';
import { attemptIn, withWork } from './context.ts';
import { ABANDONED, CONSUMER_CLOSED, FINISHED, type Ending } from './ending.ts';
import { COMPLETED, decideEnding, DRAINED, endingOfLeaving, threw, type Stop } from './evidence.ts';
import { host } from './host.ts';
import { ResponseRecord, type Source, type Watcher } from './response.ts';
import type { Origin } from './scope.ts';
import { Work } from './work.ts';

export interface OperationPlan {
  /** The method that the app called, such as `streamText`. */
  readonly method: string;
  readonly source: Source;
  readonly providerChain: readonly string[];
  readonly taskType?: string;
  /** The library's own capture policy. */
  readonly policy?: Partial<CapturePolicy>;
  /** Ids that the app has chosen itself. */
  readonly id?: string;
  readonly parentId?: string;
  readonly conversationId?: string;
}

/** What the app asked a Registry, a framework or `observeStream` for, as the app felt it: one or more attempts. */
export class Operation extends Work implements Watcher {
  readonly response: ResponseRecord;
  readonly totals = new Totals();
  readonly attempts: Attempt[] = [];
  /** The latest attempt. */
  attempt?: Attempt;
  /** The attempt that this operation is nested in, which sums its usage too. */
  summedIn: Attempt | undefined;
  /** The app's own for this operation or one around it. Its invocation's does not count here. */
  readonly namedTaskType: string | undefined;
  private generatedId?: string;

  constructor(
    readonly plan: OperationPlan,
    origin: Origin,
    at: number,
  ) {
    const outer = attemptIn(origin.context);
    const settings = settingsUnder(outer);
    outer?.delegate();
    super(
      outer ? { ...origin, context: outer.besideFirstCall(origin.context) } : origin,
      plan.policy ? { ...settings, policy: combinePolicies(settings.policy, plan.policy) } : settings,
      at,
    );
    this.summedIn = outer;
    this.namedTaskType = plan.taskType ?? outer?.operation.namedTaskType;
    this.response = new ResponseRecord(plan.source, this.settings.policy, at);
    this.context = withWork(this.context, this);
    this.startSpan(() => host.spans.ofOperation(this));
    this.joinRequest(plan.source.streamed);
    this.tracking.opened();
    host.announce('operationStarted', this);
  }

  get id(): string {
    return this.plan.id ?? (this.generatedId ??= randomUUID());
  }

  get taskType(): string | undefined {
    return this.namedTaskType ?? this.origin.scope?.invocation.taskType;
  }

  /** At the first pull of a stream that was made earlier. */
  nestInReader(): void {
    this.summedIn ??= delegatingReader();
  }

  startAttempt(plan: AttemptPlan, body: unknown, at: number = now()): Attempt {
    if (!plan.isConcurrent) this.attempt?.interrupt(CONSUMER_CLOSED, at);
    this.attempt = new Attempt(this, plan, body, at);
    this.attempts.push(this.attempt);
    return this.attempt;
  }

  pulled(at: number): void {
    if (!this.ending) this.response.pulled(at);
  }

  received(chunk: unknown, at: number): void {
    if (this.ending) return;
    const { response, attempt } = this;
    const isSameChunk = attempt?.plan.request.wire === response.source.wire;
    response.add(chunk, at, undefined, isSameChunk ? attempt.lastReading : undefined);
    if (attempt?.lastCall.reader.layer === 'client') response.arrivedWith(attempt.lastCall.response);
    // The provider's histograms take their samples from calls.
    if (response.gapSamples.length >= HELD_GAP_SAMPLES.modelKnown) response.clearGapSamples();
    if (capturesChunks(this)) host.announce('chunkDelivered', this);
  }

  /** A response that came whole. */
  responded(body: unknown, at: number): void {
    this.received(body, at);
    this.stop(COMPLETED, at);
  }

  drained(at: number): void {
    this.stop(DRAINED, at);
  }

  failed(error: unknown, at: number): void {
    this.stop(threw(error), at);
  }

  closed(at: number, thrown?: unknown): void {
    this.interrupt(endingOfLeaving(thrown), at);
  }

  override interrupt(ending: Ending, at: number = now()): void {
    this.stop({ kind: 'interrupted', ending }, this.response.endTimeFor(ending, at));
  }

  /** Ends an operation that was aborted while nobody was reading it. The signal gives the ending, and `ABANDONED` its time. */
  override checkUp(): void {
    if (this.plan.source.signal?.aborted && this.response.isHeld) this.interrupt(ABANDONED);
    this.attempt?.checkSilence();
  }

  protected stop(stop: Stop, at: number): void {
    if (this.ending) return;
    const { attempt, response } = this;
    // The chunks of a stream that is counted elsewhere may be in any form, such as bytes.
    const evidence = { ...response.evidence(), ...(attempt?.firstCall.isDelegated && { expectsFinish: false }) };
    const own = decideEnding(stop, evidence);
    const isSameStream = response.source.streamed && !attempt?.ending;
    // Where the operation has itself seen a finish, its attempts have had theirs.
    const isFinished = own === FINISHED && (stop.kind === 'known' || evidence.hasFinished);
    for (const each of this.attempts) {
      each.interrupt(
        isFinished || own.termination === 'aborted' ? own : each === attempt ? CONSUMER_CLOSED : ABANDONED,
        at,
      );
    }
    const endedAt = Math.max(at, attempt?.endedAt ?? at);
    response.close(endedAt, this.setUp());
    this.close(decideEnding(stop, evidence, { ending: attempt?.ending, isSameStream }), endedAt);
    host.announce('operationEnded', this);
  }

  /** The time before the response that served: failed attempts with their back-off, and the last call's own set-up. */
  private setUp(): SetUp {
    const { connectMs, retryMs = 0 } = this.attempt?.lastCall.response.figures?.setUp ?? {};
    const failedMs = this.attempts.reduce(
      (sum, each) => sum + each.startedAt - (each.afterFailureOf ?? each).startedAt,
      0,
    );
    return { connectMs, retryMs: retryMs + failedMs };
  }
}
