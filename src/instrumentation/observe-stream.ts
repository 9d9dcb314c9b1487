import { isSdkDisabled } from '../config/environment.ts';
import { Operation } from '../core/operation.ts';
import { originIn } from '../core/scope.ts';
import { LazyOperation } from './watch.ts';
import { tapReadable } from './tap-readable.ts';
import { tap } from './tap.ts';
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
  if (!patching.enabled && (patching.wasDisabled || isSdkDisabled())) {
    return source instanceof ReadableStream
      ? source
      : (async function* () {
          yield* source;
        })();
  }
  const watcher = watcherFor(source, options);
  if (source instanceof ReadableStream) return tapReadable(source, watcher);
  return tap(() => source[Symbol.asyncIterator](), watcher);
}

function watcherFor<T>(source: object, options: ObserveStreamOptions<T>): LazyOperation {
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
  const watcher = new LazyOperation((at) => {
    const plan = {
      method: 'observeStream',
      source: request,
      providerChain: [provider],
      taskType: name(options.taskType),
    };
    const operation = new Operation(plan, origin, at);
    watcher.attempt = operation.startAttempt({ alias: provider, request }, undefined, at);
    if (isMeasuredView(source)) watcher.attempt.delegate();
    return operation;
  });
  return watcher;
}
