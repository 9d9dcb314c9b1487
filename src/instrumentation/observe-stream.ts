import { isSdkDisabled } from '../config/environment.ts';
import { Operation } from '../lifecycle/operation.ts';
import type { Attempt } from '../lifecycle/attempt.ts';
import { originIn } from '../lifecycle/scope.ts';
import { tapLazily } from '../lifecycle/watch.ts';
import { streamThrough } from '../stream/tap-readable.ts';
import { iteratorOver, tap } from '../stream/tap.ts';
import { anthropicMessages } from '../wire/anthropic.ts';
import { bedrockConverse } from '../wire/bedrock.ts';
import { customWire, type ChunkFacts } from '../wire/custom.ts';
import { gemini } from '../wire/gemini.ts';
import { name } from '../wire/json.ts';
import { openAiChat } from '../wire/openai-chat.ts';
import { openAiResponses } from '../wire/openai-responses.ts';
import type { Wire } from '../wire/wire.ts';
import { isMeasuredView } from './measured-views.ts';
import { patching } from './wrap.ts';

const WIRE_OF_FORMAT = {
  'openai-chat': openAiChat,
  'openai-responses': openAiResponses,
  anthropic: anthropicMessages,
  gemini,
  bedrock: bedrockConverse,
} satisfies Record<string, Wire>;

export interface ObserveStreamOptions<T> {
  provider?: string;
  model?: string;
  taskType?: string;
  /** The signal that can abort the source, so that a quiet end after an abort is told from a finish. */
  signal?: AbortSignal;
  /** The chunks are parsed frames of this wire format. */
  format?: 'openai-chat' | 'openai-responses' | 'anthropic' | 'gemini' | 'bedrock';
  /** Says what a chunk holds. Without this or `format`, a string is text and any other chunk is output. */
  read?: (chunk: T) => ChunkFacts | undefined;
}

/** Measures any stream as an LLM call. Read the stream that this returns, in place of `source`. */
export function observeStream<T>(source: ReadableStream<T>, options?: ObserveStreamOptions<T>): ReadableStream<T>;
export function observeStream<T>(source: AsyncIterable<T>, options?: ObserveStreamOptions<T>): AsyncIterableIterator<T>;
export function observeStream<T>(source: AsyncIterable<T>, options: ObserveStreamOptions<T> = {}): AsyncIterable<T> {
  if (typeof source?.[Symbol.asyncIterator] !== 'function') {
    throw new TypeError(
      'streamscope: observeStream takes an async iterable or a ReadableStream; await a promise of one first',
    );
  }
  if (options.format !== undefined && !Object.hasOwn(WIRE_OF_FORMAT, options.format)) {
    throw new TypeError(`streamscope: the formats of observeStream are ${Object.keys(WIRE_OF_FORMAT).join(', ')}`);
  }
  // It needs no patches, so it works with no preload too.
  const isOn = patching.enabled || !(patching.wasDisabled || isSdkDisabled());
  if (!(source instanceof ReadableStream)) return isOn ? observeIterable(source, options, false) : iteratorOver(source);
  if (!isOn) return source;
  return streamThrough<T>(source, (chunks) =>
    observeIterable({ [Symbol.asyncIterator]: () => chunks }, options, isMeasuredView(source)),
  );
}

function observeIterable<T>(
  source: AsyncIterable<T>,
  options: ObserveStreamOptions<T>,
  isMeasured: boolean,
): AsyncIterableIterator<T> {
  const origin = originIn();
  const provider = name(options.provider) ?? 'custom';
  const wire = options.format ? WIRE_OF_FORMAT[options.format] : customWire(options.read);
  const request = {
    wire,
    streamed: true,
    signal: options.signal,
    operationName: 'chat' as const,
    provider,
    model: name(options.model),
  };
  let attempt: Attempt | undefined;
  const ofAttempt = {
    [Symbol.asyncIterator]: () => (attempt ? tap(iteratorOver(source), attempt) : iteratorOver(source)),
  };
  return tapLazily(iteratorOver(ofAttempt), (at) => {
    const plan = {
      method: 'observeStream',
      source: request,
      providerChain: [provider],
      taskType: name(options.taskType),
    };
    const operation = new Operation(plan, origin, at);
    attempt = operation.startAttempt({ alias: provider, request }, undefined, at);
    if (isMeasured) attempt.delegate();
    return operation;
  });
}
