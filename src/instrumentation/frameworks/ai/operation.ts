// One call of `streamText`, `generateText` or another function of Vercel's AI SDK.
import type { Context } from '@opentelemetry/api';
import type { Attempt } from '../../../core/attempt.ts';
import type { CallRequest } from '../../../core/call.ts';
import { attemptIn, withWork } from '../../../core/context.ts';
import { ABANDONED, CONSUMER_CLOSED, FINISHED, type Ending } from '../../../core/ending.ts';
import { endingOfThrow, type Stop } from '../../../core/evidence.ts';
import { Operation } from '../../../core/operation.ts';
import { originIn } from '../../../core/scope.ts';
import { now } from '../../../support/clock.ts';
import { shortText, type Fields } from '../../../wire/json.ts';
import { isKnownProvider, providerOfAiModel } from '../../../wire/providers.ts';
import { aiEmbeddings, aiModel, aiOutput } from '../../../wire/vercel-ai.ts';

/** An app that has left a stream may come back for `result.text`, which reads on. */
const RETURN_GRACE_MS = 5000;

/** What the hooks do not tell. It is known if the function could be wrapped, and must not keep the stream alive. */
interface CallFacts {
  readonly method: string;
  readonly signal: AbortSignal | undefined;
  /** True if the model reports its own calls, so that the hooks need not. */
  readonly watchesModel: boolean;
  /** True if the model's stream is cancelled only by a consumer that leaves, or after an error. */
  readonly cancelMeansLeaving: boolean;
  /** True if the call can still fail after its last hook, so that its promise ends it. */
  readonly endsWithResult: boolean;
}

/** One call of a wrapped function: its facts, its readers, and the operation that the hooks then start for it. */
export class CallSite {
  operation?: AiOperation;
  /** When the last reader left. */
  leftAt?: number;
  private readerCount = 0;

  constructor(readonly facts: CallFacts) {}

  started(operation: AiOperation): void {
    this.operation = operation;
  }

  readerCame(): void {
    this.readerCount++;
    this.leftAt = undefined;
  }

  readerLeft(): void {
    if (--this.readerCount === 0) this.leftAt = now();
  }
}

export class AiOperation extends Operation {
  /** The attempts that only hooks have announced, by their batch. */
  private readonly expected = new Map<unknown, Attempt>();

  constructor(
    method: string,
    event: Fields,
    readonly site: CallSite | undefined,
    context: Context,
    private readonly onEnded: () => void,
  ) {
    const hidesContent = event.recordInputs === false || event.recordOutputs === false;
    const plan = {
      method,
      source: { wire: aiOutput, streamed: method.startsWith('stream'), signal: site?.facts.signal, readsAhead: true },
      providerChain: [providerOfAiModel(event.provider)],
      taskType: shortText(event.functionId),
      policy: hidesContent ? { content: 'none' as const } : undefined,
    };
    super(plan, originIn(isSideCall(method, context) ? withWork(context, undefined) : context), now());
    site?.started(this);
    this.pulled(this.startedAt);
  }

  /** `model` has the `provider` and `modelId`. Earlier attempts stay open, since `embedMany` runs several at once. */
  startModelCall(model: Fields, body: unknown, isOutsideContext: boolean = false): Attempt {
    const at = now();
    const embeds = this.plan.method.startsWith('embed');
    const request: CallRequest = {
      ...this.plan.source,
      wire: embeds ? aiEmbeddings : aiModel,
      operationName: embeds ? 'embeddings' : 'chat',
      provider: providerOfAiModel(model.provider),
      model: shortText(model.modelId),
    };
    const attempt = this.startAttempt(
      { alias: request.provider, request, isConcurrent: embeds, isOutsideContext },
      body,
      at,
    );
    attempt.pulled(at);
    this.awaited(at);
    return attempt;
  }

  /** A pull, unless one is under way: a model call counts as the first. */
  awaited(at: number): void {
    if (this.response.isHeld) this.pulled(at);
  }

  /** Until the next model call the time goes to tools and to the reader, and is no stall. */
  modelCallEnded(at: number): void {
    if (!this.ending) this.response.released(at, true);
  }

  expectModelCall(model: Fields, batch: unknown): void {
    // No hook reports a failed try, only the next one.
    this.expected.get(batch)?.interrupt(ABANDONED, now());
    const attempt = this.startModelCall(model, undefined, true);
    this.expected.set(batch, attempt);
    attempt.hidden();
    this.response.dropMeter();
  }

  /** The result gives the usage of a model that the socket has not seen. */
  modelCallReturned(result: Fields, batch: unknown): void {
    const attempt = this.expected.get(batch);
    if (!attempt) return;
    const at = now();
    attempt.received(result, at);
    endAttempt(attempt, at);
  }

  endingOf(error: unknown): Ending {
    return endingOfThrow(error, this.plan.source.signal);
  }

  /** Ends the operation, and for the same reason any call that is still open. */
  endAs(ending: Ending, at: number = now()): void {
    if (this.ending) return;
    this.attempt?.interrupt(ending, at);
    this.stop({ kind: 'known', ending }, at);
  }

  endWithError(error: unknown, at?: number): void {
    this.endAs(this.endingOf(error), at);
  }

  override interrupt(ending: Ending, at?: number): void {
    const leftAt = this.site?.leftAt;
    if (leftAt === undefined) super.interrupt(ending, at);
    else this.stop({ kind: 'known', ending: CONSUMER_CLOSED }, Math.max(leftAt, this.response.chunkAt));
  }

  override checkUp(): void {
    const { streamed, signal } = this.plan.source;
    const hasLeft = now() - (this.site?.leftAt ?? Infinity) > RETURN_GRACE_MS;
    if (hasLeft || (streamed && signal?.aborted)) this.interrupt(ABANDONED);
    this.attempt?.checkSilence();
  }

  protected override stop(stop: Stop, at: number): void {
    super.stop(stop, at);
    this.onEnded();
  }
}

/** The attempt ends as its response has shown. */
export function endAttempt(attempt: Attempt, at: number): void {
  attempt.drained(at);
  attempt.interrupt(FINISHED, at);
}

/** A call that a middleware makes, for retrieval or a guardrail, does not stand for the model's own. */
function isSideCall(method: string, context: Context): boolean {
  const outer = attemptIn(context);
  if (!(outer?.operation instanceof AiOperation)) return false;
  const { provider, operationName } = outer.plan.request;
  return isKnownProvider(provider) || method.startsWith('embed') !== (operationName === 'embeddings');
}
