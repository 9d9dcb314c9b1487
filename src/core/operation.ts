import { randomUUID } from 'node:crypto';
import type { CapturePolicy } from '../capture/policy.ts';
import { settings } from '../config/settings.ts';
import { epochOffsetMs, now } from '../support/clock.ts';
import { activeContext } from '../support/otel.ts';
import { Activity, type Source } from './response.ts';
import { attemptIn } from './context.ts';
import { Attempt, type AttemptPlan } from './attempt.ts';
import type { Call, CallRequest } from './call.ts';
import { CONSUMER_CLOSED, FINISHED, type Ending } from './ending.ts';
import { announce } from './host.ts';
import { trackOpen } from './open-work.ts';
import { originIn, type Origin } from './scope.ts';
import { Totals } from '../pricing/totals.ts';

export interface OperationPlan {
  /** The method that the app called, such as `streamText`. */
  readonly method: string;
  readonly source: Source;
  readonly providerChain: readonly string[];
  readonly taskType?: string | undefined;
  readonly policy?: CapturePolicy | undefined;
  /** Ids that the app has chosen itself. */
  readonly id?: string | undefined;
  readonly parentId?: string | undefined;
  readonly conversationId?: string | undefined;
}

/** What the app asked for, as the app felt it: one or more attempts, fallbacks included. */
export class Operation extends Activity {
  readonly operation: Operation = this;
  readonly plan: OperationPlan;
  /** A client call outside any operation. It has no span or figures apart from its one call's. */
  readonly isDirect: boolean;
  /** The attempt that this operation is nested in, which sums its usage too. */
  outerAttempt: Attempt | undefined;
  /** Added to a monotonic time, this gives the time of day. */
  readonly epochOffsetMs: number;
  readonly totals = new Totals();
  readonly attempts: Attempt[] = [];
  /** The latest attempt. */
  attempt: Attempt | undefined = undefined;
  private generatedId: string | undefined = undefined;

  constructor(plan: OperationPlan, origin: Origin, at: number, isDirect: boolean = false) {
    const outer = isDirect ? undefined : attemptIn(origin.context);
    outer?.delegate();
    super(
      outer ? { ...origin, context: outer.originBeside(origin.context).context } : origin,
      plan.policy ?? settings().policy,
    );
    this.plan = plan;
    this.isDirect = isDirect;
    this.outerAttempt = outer;
    this.epochOffsetMs = outer?.operation.epochOffsetMs ?? epochOffsetMs();
    if (isDirect) this.startedAt = at;
    else {
      this.begin(plan.source, at);
      this.reportsChunks = plan.source.streamed && this.policy.stream_chunk_capture === 'full';
      trackOpen(this);
    }
    announce('operationStarted', this);
  }

  get id(): string {
    return this.plan.id ?? (this.generatedId ??= randomUUID());
  }

  /** The activity whose response the consumer got. */
  get delivery(): Activity {
    return this.isDirect && this.attempt ? this.attempt.firstCall : this;
  }

  /** At the first pull: if an attempt is what reads this stream, made earlier, it must not count the stream again. */
  nestInReader(): void {
    const reader = attemptIn(activeContext());
    if (!reader || this.outerAttempt) return;
    reader.delegate();
    this.outerAttempt = reader;
  }

  startAttempt(plan: AttemptPlan, body: unknown, at: number = now()): Attempt {
    this.attempt?.interrupt(CONSUMER_CLOSED, at);
    this.attempt = new Attempt(this, plan, body, at);
    this.attempts.push(this.attempt);
    return this.attempt;
  }

  override end(ending: Ending, at: number): void {
    if (this.ending) return;
    const { attempt } = this;
    if (!attempt || this.isDirect) return super.end(ending, at);
    const wasOpen = !attempt.ending;
    attempt.interrupt(ending.termination === 'aborted' ? ending : CONSUMER_CLOSED, at);
    super.end(reconcile(ending, attempt.ending!, wasOpen && this.source.streamed), Math.max(at, attempt.endedAt));
  }

  protected override read(chunk: unknown): void {
    const below = this.attempt?.firstCall;
    if (below?.kind !== 'provisional' || below.ending || below.source.wire !== this.source.wire) {
      return this.source.wire.read(chunk, this.reading);
    }
    this.reading.mirror(below.reading);
  }

  protected override conclude(): void {
    announce('operationEnded', this);
  }
}

/** The consumer's view of an ending, corrected by what the last attempt saw. */
function reconcile(seen: Ending, ofAttempt: Ending, endedTogether: boolean): Ending {
  if (seen.termination === 'error') {
    if (ofAttempt.termination === 'error') return { ...seen, reason: ofAttempt.reason };
    return ofAttempt.reason === 'signal' ? ofAttempt : seen;
  }
  if (endedTogether) return ofAttempt;
  const isQuiet = seen === FINISHED || seen === CONSUMER_CLOSED || seen.reason === 'abandoned';
  return isQuiet && ofAttempt.failure ? ofAttempt : seen;
}

/** Where every patched client reports a request: it joins the attempt under way, or is an operation of its own. */
export function startCall(method: string, request: CallRequest, body: unknown, at: number = now()): Call {
  const context = activeContext();
  const attempt = attemptIn(context);
  if (attempt?.accepts(request)) return attempt.startCall(request, body, context, at);
  const operation = new Operation(
    { method, source: request, providerChain: [request.provider] },
    originIn(context),
    at,
    true,
  );
  operation.outerAttempt = attempt;
  return operation.startAttempt({ alias: request.provider, request }, body, at).firstCall;
}
