// A model call of Vercel's AI SDK: one attempt, which a patched client under the model may join.
import { trace, type Context } from '@opentelemetry/api';
import type { Attempt } from '../../../core/attempt.ts';
import { withWork, workIn } from '../../../core/context.ts';
import { CONSUMER_CLOSED } from '../../../core/ending.ts';
import type { Watcher } from '../../../core/response.ts';
import { withScope, type Scope } from '../../../core/scope.ts';
import { guarded } from '../../../support/log.ts';
import { activeContext } from '../../../support/otel.ts';
import { fields, items, type Fields } from '../../../wire/json.ts';
import { tapReadable } from '../../tap-readable.ts';
import { runWatched, watchResult } from '../../watch.ts';
import { endAttempt, type AiOperation } from './operation.ts';

type Result = PromiseLike<unknown>;
type Execute = () => Result;

/** The active context, which holds what the app's own integrations put there, with our span and scope in it. */
export function contextUnder(ours: Context, scope: Scope | undefined): Context {
  const span = trace.getSpan(ours);
  const context = span ? trace.setSpan(activeContext(), span) : activeContext();
  return scope ? withScope(context, scope) : context;
}

export function runModelCall(operation: AiOperation, model: Fields, body: unknown, execute: Execute): Result {
  const call = guarded('starting a call', () => new ModelCall(operation, operation.startModelCall(model, body)));
  if (!call) return execute();
  const result = runWatched(call, call.callContext, execute);
  return watchResult(call, Promise.resolve(result), (value, at) => call.resultCame(value, at));
}

class ModelCall implements Watcher {
  /** Set until the first output, since a lazy model makes its client's request as it is pulled. */
  sourceContext: Context | undefined;
  readonly callContext: Context;
  private isStreaming = false;

  constructor(
    private readonly operation: AiOperation,
    private readonly attempt: Attempt,
  ) {
    const context = contextUnder(attempt.sourceContext, operation.origin.scope);
    this.callContext = this.sourceContext = withWork(context, workIn(attempt.sourceContext));
  }

  resultCame(result: unknown, at: number): void {
    const { stream } = fields(result);
    if (!this.operation.plan.source.streamed) {
      this.attempt.received(result, at);
      for (const part of items(fields(result).content)) this.operation.received(part, at);
      return endAttempt(this.attempt, at);
    }
    this.isStreaming = true;
    // The library expects its instrumentation to put a tapped stream here. Tapping locks the stream,
    // so the property is first tested for being writable.
    if (Reflect.set(result as object, 'stream', stream))
      (result as { stream: unknown }).stream = tapReadable(stream as ReadableStream, this);
    else this.attempt.hidden();
  }

  pulled(at: number): void {
    this.operation.awaited(at);
    this.attempt.pulled(at);
  }

  received(part: unknown, at: number): void {
    // The model makes this part up itself, before the provider has sent anything.
    if (fields(part).type === 'stream-start' || this.attempt.ending) return;
    this.attempt.received(part, at);
    this.operation.received(part, at);
    if (this.operation.response.reading.isOutput) this.sourceContext = undefined;
  }

  drained(at: number): void {
    endAttempt(this.attempt, at);
    this.operation.modelCallEnded(at);
  }

  failed(error: unknown, at: number): void {
    const { operation, attempt } = this;
    attempt.failed(error, at);
    // `ai` does not retry a stream that throws, and may call no hook. `experimental_steering` aborts only this call.
    const ending = operation.endingOf(error);
    const isSteered =
      ending.reason === 'signal' && operation.plan.method === 'streamText' && !operation.plan.source.signal?.aborted;
    if (this.isStreaming && !isSteered) operation.endAs(ending, at);
  }

  closed(at: number): void {
    const { operation, attempt } = this;
    attempt.closed(at);
    const mayRetry = attempt.ending?.termination === 'error' && operation.plan.method === 'streamText';
    if (operation.site?.facts.cancelMeansLeaving && !mayRetry) operation.endAs(CONSUMER_CLOSED, at);
  }
}
