// One call of `streamText`, `generateText` or another function of Vercel's AI SDK.
import type { Context } from '@opentelemetry/api';
import { combinePolicies } from '../../../capture/policy.ts';
import { settings } from '../../../config/settings.ts';
import { attemptIn, withoutAttempt } from '../../../core/context.ts';
import type { Attempt } from '../../../core/attempt.ts';
import type { CallRequest } from '../../../core/call.ts';
import { ABANDONED, CONSUMER_CLOSED, endingOfThrow, type Ending } from '../../../core/ending.ts';
import { Operation } from '../../../core/operation.ts';
import { originIn } from '../../../core/scope.ts';
import { now } from '../../../support/clock.ts';
import { name, type Fields } from '../../../wire/json.ts';
import { aiEmbeddings, aiModel, aiOutput } from '../../../wire/vercel-ai.ts';
import { isKnownProvider, providerOfAiModel } from '../../vercel-ai-providers.ts';

/** An app that has left a stream may come back for `result.text`, which reads on. */
const RETURN_GRACE_MS = 5000;

/** What the hooks do not tell. It is known if the function could be wrapped, and must not keep the stream alive. */
export interface CallSite {
  readonly method: string;
  readonly signal: AbortSignal | undefined;
  /** True if the model reports its own calls, so that the hooks need not. */
  readonly watchesModel: boolean;
  /** True if the model's stream is cancelled only by a consumer that leaves, or after an error. */
  readonly cancelMeansLeaving: boolean;
  /** True if the call can still fail after its last hook, so that its promise ends it. */
  readonly endsWithResult: boolean;
  readerCount: number;
  /** When the last reader left. */
  leftAt: number | undefined;
  operation: AiOperation | undefined;
}

export class AiOperation extends Operation {
  readonly site: CallSite | undefined;
  /** The attempts that hooks started, by whatever tells them apart in later events. */
  readonly attemptsByKey = new Map<unknown, Attempt>();
  private readonly onEnded: () => void;

  constructor(method: string, event: Fields, site: CallSite | undefined, context: Context, onEnded: () => void) {
    const { policy } = settings();
    const hidesContent = event.recordInputs === false || event.recordOutputs === false;
    const plan = {
      method,
      source: { wire: aiOutput, streamed: method.startsWith('stream'), signal: site?.signal, readsAhead: true },
      providerChain: [providerOfAiModel(event.provider)],
      taskType: name(event.functionId),
      policy: hidesContent ? combinePolicies(policy, { content: 'none' }) : policy,
    };
    super(plan, originIn(isSideCall(method, context) ? withoutAttempt(context) : context), now());
    this.site = site;
    this.onEnded = onEnded;
    this.pulled(this.startedAt);
  }

  /** `model` has the `provider` and `modelId`. Earlier attempts stay open, since `embedMany` runs several at once. */
  startModelCall(model: Fields, body: unknown, at: number = now()): Attempt {
    const embeds = this.plan.method.startsWith('embed');
    const request: CallRequest = {
      ...this.source,
      wire: embeds ? aiEmbeddings : aiModel,
      operationName: embeds ? 'embeddings' : 'chat',
      provider: providerOfAiModel(model.provider),
      model: name(model.modelId),
    };
    if (embeds && !this.attempt?.ending) this.attempt = undefined;
    const attempt = this.startAttempt({ alias: request.provider, request }, body, at);
    attempt.pulled(at);
    this.awaited(at);
    return attempt;
  }

  endingOf(error: unknown): Ending {
    return endingOfThrow(error, this.source.signal);
  }

  /** Ends the operation, and for the same reason any call that is still open. */
  stop(ending: Ending, at: number = now()): void {
    if (this.ending) return;
    this.attempt?.interrupt(ending, at);
    this.end(ending, at);
  }

  override interrupt(ending: Ending, at: number = now()): void {
    const leftAt = this.site?.leftAt;
    if (leftAt === undefined) super.interrupt(ending, at);
    else this.end(CONSUMER_CLOSED, Math.max(leftAt, this.chunkAt));
  }

  override endIfAborted(): void {
    const hasLeft = now() - (this.site?.leftAt ?? Infinity) > RETURN_GRACE_MS;
    if (hasLeft || (this.source.streamed && this.source.signal?.aborted)) this.interrupt(ABANDONED);
  }

  override end(ending: Ending, at: number): void {
    if (this.ending) return;
    for (const attempt of this.attempts) {
      if (attempt !== this.attempt) attempt.interrupt(ending.termination === 'aborted' ? ending : ABANDONED, at);
    }
    super.end(ending, at);
    this.onEnded();
  }
}

/** A call that a middleware makes, for retrieval or a guardrail, does not stand for the model's own. */
function isSideCall(method: string, context: Context): boolean {
  const outer = attemptIn(context);
  if (!(outer?.operation instanceof AiOperation)) return false;
  const { provider, operationName } = outer.plan.request;
  return isKnownProvider(provider) || method.startsWith('embed') !== (operationName === 'embeddings');
}
