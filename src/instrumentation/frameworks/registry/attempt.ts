// A Registry's adapters: each call of one is an attempt.
import type { AdapterReport } from '../../../core/accounts.ts';
import type { Attempt } from '../../../core/attempt.ts';
import { TIMED_OUT } from '../../../core/ending.ts';
import { endingOfSignal, explainAbort, signalOf } from '../../../core/error-endings.ts';
import type { Operation } from '../../../core/operation.ts';
import type { ModelPrices } from '../../../pricing/prices.ts';
import { guarded } from '../../../support/log.ts';
import type { Method } from '../../../support/methods.ts';
import { amount, fields, shortText } from '../../../wire/json.ts';
import { portUsage } from '../../../wire/llm-ports.ts';
import { tap } from '../../tap.ts';
import { runWatched, watchResult } from '../../watch.ts';

type Port = Record<string, Method | undefined>;

export interface Selection {
  alias: string;
  modelId: string;
  adapter: { name?: string };
  pricing?: ModelPrices & { embeddingPer1M?: number };
  port?: Port;
  embeddingsPort?: Port;
}

const STREAM_COMPLETE_CALLBACK = Symbol.for('llm-ports.streamCompleteCallback');

/** The same selection, with a port whose method for this operation starts an attempt. */
export function watchSelection(selection: Selection, operation: Operation): Selection {
  const { method } = operation.plan;
  const portName = isEmbedding(operation) ? 'embeddingsPort' : 'port';
  const port = selection[portName];
  const original = port?.[method];
  if (!port || typeof original !== 'function') return selection;

  let isStarted = false;
  const watchedMethod: Method = function (options, ...rest) {
    // Any other `this` is the Registry's own proxy, by whose identity the adapter finds its context.
    const send = (given: unknown): unknown => original.call(this === watched ? port : this, given, ...rest);
    const attempt =
      isStarted || operation.ending
        ? undefined
        : guarded('starting an attempt', () => startAttempt(selection, operation, options));
    isStarted = true;
    if (!attempt) return send(options);
    return operation.plan.source.streamed ? watchStream(attempt, options, send) : watchWhole(attempt, options, send);
  };
  // A proxy, so that what the adapter writes to `this` reaches the port. It may not misreport a frozen object's own method.
  const watched: Port = new Proxy(Object.isFrozen(port) ? Object.create(port) : port, {
    get: (target, key, receiver) => (key === method ? watchedMethod : Reflect.get(target, key, receiver)),
  });
  return { ...selection, [portName]: watched };
}

function isEmbedding(operation: Operation): boolean {
  return operation.plan.method.startsWith('generateEmbedding');
}

function startAttempt(selection: Selection, operation: Operation, options: unknown): Attempt {
  const { alias, modelId, adapter, pricing } = selection;
  const appSignal = operation.plan.source.signal;
  const signal = signalOf(fields(options).signal);
  // The Registry enforces its per-attempt timeout through a signal of its own.
  if (signal && signal !== appSignal) explainAbort(signal, () => endingOfSignal(appSignal) ?? TIMED_OUT);
  const embeds = isEmbedding(operation);
  const request = {
    ...operation.plan.source,
    signal,
    operationName: embeds ? ('embeddings' as const) : ('chat' as const),
    provider: shortText(adapter.name) ?? alias,
    model: shortText(modelId),
  };
  const prices = embeds && pricing ? { ...pricing, inputPer1M: pricing.embeddingPer1M ?? pricing.inputPer1M } : pricing;
  const awaitsReport = operation.plan.method !== 'runAgent';
  return operation.startAttempt({ alias, request, prices, awaitsReport }, options);
}

function watchStream(
  attempt: Attempt,
  options: Record<symbol, unknown> | undefined,
  send: (options: unknown) => unknown,
): unknown {
  const onComplete = options?.[STREAM_COMPLETE_CALLBACK] as ((meta: unknown) => unknown) | undefined;
  const reporting = {
    ...options,
    [STREAM_COMPLETE_CALLBACK]: (meta: unknown): unknown => {
      attempt.reported(guarded('reading usage', () => reportOf(meta)));
      return onComplete?.(meta);
    },
  };
  const stream = runWatched(attempt, attempt.sourceContext, () => send(reporting));
  return tap(() => (stream as AsyncIterable<unknown>)[Symbol.asyncIterator](), attempt);
}

function watchWhole(attempt: Attempt, options: unknown, send: (options: unknown) => unknown): Promise<unknown> {
  const result = runWatched(attempt, attempt.sourceContext, () => send(options));
  return watchResult(attempt, Promise.resolve(result), (value, at) => {
    attempt.reported(reportOf(value));
    attempt.received(value, at);
    attempt.drained(at);
  });
}

function reportOf(meta: unknown): AdapterReport {
  const { usage, cost, modelId } = fields(meta);
  const { totalUSD, inputUSD, outputUSD } = fields(cost);
  const usd = amount(totalUSD);
  const parts = { inputUsd: amount(inputUSD), outputUsd: amount(outputUSD), source: 'registry' as const };
  return {
    usage: portUsage(usage),
    cost: usd === undefined ? undefined : { usd, ...parts },
    model: shortText(modelId),
  };
}
