import type { CallRequest } from '../core/call.ts';
import { EarlierCalls } from '../core/earlier-calls.ts';
import { host } from '../core/host.ts';
import { Operation } from '../core/operation.ts';
import { originIn } from '../core/scope.ts';
import { anthropicMessages } from '../wire/anthropic.ts';
import { bedrockConverse } from '../wire/bedrock.ts';
import { customWire, type ChunkFacts } from '../wire/custom.ts';
import { gemini } from '../wire/gemini.ts';
import { shortText } from '../wire/json.ts';
import { openAiChat } from '../wire/openai-chat.ts';
import { openAiResponses } from '../wire/openai-responses.ts';
import type { Wire } from '../wire/wire.ts';
import { isMeasuredStream } from './measured-streams.ts';
import { tapReadable } from './tap-readable.ts';
import { tap } from './tap.ts';
import { LazyOperation } from './watch.ts';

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
  read?: (chunk: T) => ChunkFacts;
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
  if (host.isDisabled) return source instanceof ReadableStream ? source : passOn(source);
  const watcher = watcherFor(source, options);
  if (source instanceof ReadableStream) return tapReadable(source, watcher);
  return tap(() => source[Symbol.asyncIterator](), watcher);
}

async function* passOn<T>(source: AsyncIterable<T>): AsyncGenerator<T> {
  yield* source;
}

/** Shows the earlier calls each chunk as it is, since a stream with no `format` may still be the frames of one of them. */
class ObservedOperation extends LazyOperation {
  constructor(
    private readonly earlierCalls: EarlierCalls,
    start: (at: number) => Operation,
  ) {
    super(start);
  }

  override received(chunk: unknown, at: number): void {
    this.earlierCalls.chunk = chunk;
    super.received(chunk, at);
  }
}

function watcherFor<T>(stream: object, options: ObserveStreamOptions<T>): LazyOperation {
  const origin = originIn();
  const provider = shortText(options.provider) ?? 'custom';
  const wire = options.format ? WIRE_OF_FORMAT[options.format] : customWire(options.read);
  const source = { wire, streamed: true, signal: options.signal };
  const request: CallRequest = { ...source, operationName: 'chat', provider, model: shortText(options.model) };
  const plan = { method: 'observeStream', source, providerChain: [provider], taskType: shortText(options.taskType) };
  const names = { provider: shortText(options.provider), model: request.model };
  const earlierCalls = new EarlierCalls(origin.context, request.model);
  return new ObservedOperation(earlierCalls, (at) => {
    const operation = new Operation(plan, origin, at);
    const attempt = operation.startAttempt({ alias: provider, request, names, earlierCalls }, undefined, at);
    if (isMeasuredStream(stream)) attempt.delegate();
    return operation;
  });
}
