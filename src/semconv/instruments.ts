// The one table of metric instruments. Recorders, dashboards and alerts are all made from it.

export interface Instrument {
  readonly name: string;
  readonly kind: 'histogram' | 'counter' | 'upDownCounter' | 'gauge';
  readonly unit: string;
  readonly description: string;
  /** Upper bounds, for histograms. */
  readonly buckets: readonly number[];
}

const LATENCY_SECONDS = [
  0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7.5, 10, 20, 40, 80, 160,
];
const DURATION_SECONDS = [
  0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92, 163.84, 327.68, 655.36,
];
const GAP_SECONDS = [0.001, 0.003, 0.0075, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];
const HTTP_SECONDS = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
const TOKENS = [1, 4, 16, 64, 256, 1024, 4096, 16_384, 65_536, 262_144, 1_048_576, 4_194_304, 16_777_216, 67_108_864];

function histogram(name: string, unit: string, buckets: readonly number[], description: string): Instrument {
  return { name, kind: 'histogram', unit, description, buckets };
}

function scalar(name: string, kind: Instrument['kind'], unit: string, description: string): Instrument {
  return { name, kind, unit, description, buckets: [] };
}

export const INSTRUMENTS = {
  duration: histogram('gen_ai.client.operation.duration', 's', DURATION_SECONDS, 'Duration of a provider call.'),
  firstChunk: histogram(
    'gen_ai.client.operation.time_to_first_chunk',
    's',
    LATENCY_SECONDS,
    'Time to the first chunk of any kind.',
  ),
  gap: histogram('gen_ai.client.operation.time_per_output_chunk', 's', GAP_SECONDS, 'Gaps between output chunks.'),
  tokens: histogram('gen_ai.client.token.usage', '{token}', TOKENS, 'Input and output tokens of a call.'),
  cacheReadTokens: histogram(
    'gen_ai.client.cache.read_tokens',
    '{token}',
    TOKENS,
    'Input tokens read from the provider cache.',
  ),
  ttft: histogram('gen_ai.stream.ttft', 's', LATENCY_SECONDS, 'Time to the first output chunk.'),
  maxStall: histogram('gen_ai.stream.max_stall', 's', GAP_SECONDS, 'Longest wait for the provider after first output.'),
  localDelay: histogram(
    'gen_ai.stream.local_delay',
    's',
    GAP_SECONDS,
    'Time in which the process was too busy to read.',
  ),
  longestSilence: scalar('gen_ai.stream.longest_silence', 'gauge', 's', 'Longest present silence of any open stream.'),
  retries: scalar('gen_ai.client.retries', 'counter', '{retry}', 'Tries that were refused and sent again.'),
  rateLimitRemaining: scalar('gen_ai.client.rate_limit.remaining', 'gauge', '1', 'Share of a rate limit that is left.'),
  active: scalar('gen_ai.stream.active', 'upDownCounter', '{stream}', 'Streams open now.'),
  ended: scalar('gen_ai.stream.ended', 'counter', '{stream}', 'Streams ended, by reason.'),
  fallbacks: scalar('gen_ai.client.fallbacks', 'counter', '{fallback}', 'Fallbacks, by the provider that failed.'),
  cost: scalar('gen_ai.client.cost', 'counter', '{USD}', 'Cost in US dollars.'),
  deliveryTtft: histogram('gen_ai.delivery.ttft', 's', LATENCY_SECONDS, "A request's wait for its first text."),
  deliveryMaxDelay: histogram('gen_ai.delivery.max_delay', 's', GAP_SECONDS, 'Longest that the app held text back.'),
  deliveryEnded: scalar(
    'gen_ai.delivery.ended',
    'counter',
    '{request}',
    'Requests that streamed from an LLM, by outcome.',
  ),
  unreadCost: scalar(
    'gen_ai.delivery.unread_cost',
    'counter',
    '{USD}',
    'Cost of calls that ended after their user had left.',
  ),
  serverDuration: histogram('http.server.request.duration', 's', HTTP_SECONDS, 'Duration of HTTP server requests.'),
  droppedSpans: scalar('streamscope.spans.dropped', 'counter', '{span}', 'Spans that could not be delivered.'),
} as const satisfies Record<string, Instrument>;
