// What is measured. Each row names a measure in measures.mjs, a client in child/clients.cjs, and its variants.
import { createRequire } from 'node:module';

const STOCK_SDK = './bench/child/stock-sdk.cjs';

/** A variant is the modules that it preloads, its variables, and its set-ups from child/setups.cjs. */
export const BARE = { silent: true };
export const OURS = { preload: ['streamscope/register'] };
const peer = (title, rest) => ({ title, preload: [STOCK_SDK], ...rest });
const OTEL_OPENAI = peer('instrumentation-openai', { setups: ['otelOpenAi'] });
const OTEL_HTTP = peer('OTel http, undici', { setups: ['otelHttp', 'otelUndici'] });
const OTEL_HTTP_OPENAI = peer('OTel http, undici, openai', { setups: [...OTEL_HTTP.setups, 'otelOpenAi'] });
const ANTHROPIC = peer("Anthropic's own tracing");
const AI_OTEL = peer('@ai-sdk/otel', { setups: ['aiSdkOtel'] });
const PORTS_OTEL = peer('telemetry-otel', { setups: ['portsOtel'] });
const AUTO = peer('auto-instrumentations-node', {
  preload: [createRequire(import.meta.url).resolve('@opentelemetry/auto-instrumentations-node/register')],
});
const CHUNK_EVENTS = { env: { STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full' } };

export const SHORT = 5;
/** The wire format of test/support/wires that each client reads. The models have prices, so cost is worked out. */
const CHAT = { wire: 'chat', model: 'gpt-4o-mini' };
export const CLIENTS = {
  'openai-6': CHAT,
  openai: CHAT,
  'openai-helper': CHAT,
  responses: { ...CHAT, wire: 'responses' },
  embeddings: { wire: 'embeddings', model: 'text-embedding-3-small' },
  anthropic: { wire: 'anthropic', model: 'claude-haiku-4-5' },
  gemini: { wire: 'gemini', model: 'gemini-2.5-flash' },
  bedrock: { wire: 'bedrock', model: 'amazon.nova-lite-v1:0' },
  ai: CHAT,
  'registry-text': CHAT,
  'registry-chat': CHAT,
  'registry-structured': { ...CHAT, json: true },
  observeStream: CHAT,
};

/** A load is one round's work. `per: 'chunk'` takes away as many short calls, which leaves the chunks' own cost. */
const perCall = (chunks, calls, warmUps) => ({ per: 'call', chunks, calls, warmUps });
const perChunk = (chunks, calls, warmUps) => ({ per: 'chunk', chunks, calls, warmUps });
const perRequest = (chunks, calls, warmUps) => ({ per: 'request', chunks, calls, warmUps });

const HALF = 0.5;
const chunk = { measure: 'cpu', loads: [perChunk(2000, 5, 15)], sets: 9, rounds: 18, goal: HALF };
// One full batch of spans a round.
const call = { measure: 'cpu', loads: [perCall(SHORT, 512, 12)], sets: 5, rounds: 9, goal: HALF };
const registry = { ...call, client: 'registry-text', loads: [perCall(5000, 1, 10)], ours: CHUNK_EVENTS, sets: 3 };
const startup = { measure: 'startup', peer: AUTO, sets: 5, rounds: 5, goal: 0.1 };
const accuracy = { measure: 'accuracy', client: 'openai', streams: 300, chunks: 10, firstMs: 5, gapMs: 2, limit: 1 };

const server = { measure: 'server', client: 'openai-6', concurrency: 32, goal: HALF };
/** `spans` are those that each request must give, from relay/expected-spans.mjs. */
const relay = {
  ...server,
  peer: OTEL_HTTP_OPENAI,
  spans: { ours: ['server', 'timed LLM'], peer: ['server', 'fetch', 'LLM'] },
  // V8 goes on compiling for some 10,000 requests.
  loads: [perRequest(SHORT, 512, 24), perRequest(200, 64, 2)],
  sets: 8,
  rounds: 15,
};

export const HEADLINE = {
  relay,
  // The peer cannot patch a bundle either, so it runs unbundled, beside a bare server of its own.
  'relay-bundled': {
    ...relay,
    bundled: true,
    peer: { ...relay.peer, bundled: false },
    peerBare: { ...BARE, bundled: false },
    goal: 1,
  },
  plain: {
    ...server,
    peer: OTEL_HTTP,
    spans: { ours: ['server'], peer: ['server', 'fetch'] },
    loads: [perRequest(undefined, 1024, 24)],
    sets: 8,
    rounds: 15,
  },
  'chunk/openai': { ...chunk, client: 'openai-6', peer: OTEL_OPENAI },
  'chunk/anthropic': { ...chunk, client: 'anthropic', peer: ANTHROPIC },
  'call/openai': { ...call, client: 'openai-6', peer: OTEL_OPENAI },
  'call/anthropic': { ...call, client: 'anthropic', peer: ANTHROPIC },
  'call/ai': { ...call, client: 'ai', peer: AI_OTEL, loads: [perCall(SHORT, 128, 10)] },
  // In our place: the least that gives the same figures. See child/floors.cjs.
  'floor/tap': { ...chunk, client: 'anthropic', peer: ANTHROPIC, ours: { ...BARE, preload: [], setups: ['floorTap'] } },
  'floor/span': { ...call, client: 'openai-6', peer: OTEL_OPENAI, ours: { setups: ['floorSpan'] } },
  // A stock SDK exports only a span's last 128 events. The second row has the peer export all of them, as we do.
  'registry/stock-limit': { ...registry, peer: PORTS_OTEL },
  'registry/all-events': { ...registry, peer: { ...PORTS_OTEL, env: { OTEL_SPAN_EVENT_COUNT_LIMIT: '10000' } } },
  'startup/empty-cjs': { ...startup, file: 'empty.cjs', source: '' },
  'startup/empty-esm': { ...startup, file: 'empty.mjs', source: '' },
  'startup/openai-cjs': { ...startup, file: 'openai.cjs', source: "require('openai');" },
  'startup/openai-esm': { ...startup, file: 'openai.mjs', source: "import 'openai';" },
  heap: {
    measure: 'heap',
    client: 'openai-6',
    peer: OTEL_OPENAI,
    streams: 1000,
    size: 1000,
    sets: 3,
    goal: 1,
  },
  'pause/server': { ...relay, measure: 'pause', concurrency: 1, load: perRequest(SHORT, 1024), sets: 9, limit: 5 },
  'pause/script': { measure: 'pause', client: 'openai-6', load: perCall(SHORT, 10), firstMs: 100, sets: 9, limit: 5 },
  'accuracy/default': accuracy,
  'accuracy/chunk-events': { ...accuracy, ours: CHUNK_EVENTS },
};

const SHORT_CALLS = perCall(SHORT, 256, 10);
const sized = (...sizes) => ({
  loads: [SHORT_CALLS, ...sizes.map((chunks) => perChunk(chunks, Math.ceil(5000 / chunks), chunks > 500 ? 0 : 8))],
});
const base = { measure: 'cpu', client: 'openai', sets: 3, rounds: 2, ...sized(500, 50_000) };
const whole = (client) => ({ client, whole: true, ...sized() });
// These clients cost so much themselves that the full loads would take minutes.
const SLOW_SHORT_CALLS = perCall(SHORT, 64, 10);
const slowClient = { loads: [SLOW_SHORT_CALLS, perChunk(500, 2, 2), perChunk(10_000, 1, 1)] };
const content = (level, rest) => ({ env: { STREAMSCOPE_CONTENT: level, ...rest } });
const PREVIEW = { STREAMSCOPE_RESPONSE_PREVIEW_MAX_CHARS: '200' };
// The adapter parses all the text so far at each chunk, so the bare client itself is quadratic.
const structured = { client: 'registry-structured', loads: [SHORT_CALLS, perChunk(500, 2, 2), perChunk(2500, 1, 1)] };

const KB = 1000;
const prompt = (promptBytes, calls, ours) => ({
  promptBytes,
  loads: [perCall(SHORT, calls, 3)],
  ...(ours && { ours }),
});
const served = {
  ...relay,
  peer: undefined,
  sets: 3,
  rounds: 4,
  loads: [perRequest(SHORT, 512, 6), perRequest(200, 64, 1)],
};
const largeRequests = { ...served, promptBytes: 10_000 * KB, concurrency: 1, loads: [perRequest(SHORT, 4, 2)] };

/** Each differs in one thing from `openai/stream`, or on real sockets from `server/http`. */
const CHANGES = {
  'openai/stream': {},
  'openai/whole': whole('openai'),
  'openai/helper': { client: 'openai-helper' },
  'responses/stream': { client: 'responses' },
  'responses/whole': whole('responses'),
  embeddings: whole('embeddings'),
  'anthropic/stream': { client: 'anthropic' },
  'anthropic/whole': whole('anthropic'),
  'gemini/stream': { client: 'gemini', ...slowClient },
  'gemini/whole': whole('gemini'),
  'ai/stream': { client: 'ai', ...slowClient },
  'ai/whole': { ...whole('ai'), loads: [SLOW_SHORT_CALLS] },
  'bedrock/stream': { client: 'bedrock', ...slowClient },
  'bedrock/whole': { ...whole('bedrock'), loads: [SLOW_SHORT_CALLS] },
  'registry/text': { client: 'registry-text' },
  'registry/chat': { client: 'registry-chat' },
  'registry/structured': structured,
  'registry/structured-redacted': { ...structured, ours: content('redacted', PREVIEW) },
  'registry/generate': whole('registry-text'),
  observeStream: { client: 'observeStream' },
  instrument: { ours: { preload: [STOCK_SDK, 'streamscope/instrument'] } },
  esm: { format: 'mjs' },
  sink: { ours: { setups: ['sink'] } },
  'observer/calls': { ours: { setups: ['observer'] } },
  'observer/tokens': { ours: { setups: ['tokenObserver'] } },
  scopes: { ours: { setups: ['scopes'] } },
  'content/full': { ours: content('full') },
  'content/redacted': { ours: content('redacted') },
  'preview/full': { ours: content('full', PREVIEW) },
  'preview/redacted': { ours: content('redacted', PREVIEW) },
  'chunk-events': { ours: CHUNK_EVENTS },
  unsampled: { ours: { env: { OTEL_TRACES_SAMPLER: 'always_off' }, unsampled: true } },
  'prompt/1KB': prompt(KB, 256),
  'prompt/10MB': prompt(10_000 * KB, 4),
  'prompt/10MB-full': prompt(10_000 * KB, 4, content('full')),
  'prompt/10MB-redacted': prompt(10_000 * KB, 4, content('redacted')),
  'server/http': served,
  ...Object.fromEntries(
    ['express', 'fastify', 'hono', 'koa'].map((framework) => [`server/${framework}`, { ...served, framework }]),
  ),
  'server/gzip': { ...served, encoding: 'gzip' },
  'server/bundled': { ...served, bundled: true },
  'server/bundled-gzip': { ...served, bundled: true, encoding: 'gzip' },
  'server/10MB': largeRequests,
  'server/bundled-10MB': { ...largeRequests, bundled: true },
  concurrent: { concurrency: 1000, loads: [perCall(SHORT, 1000, 4), perChunk(500, 1000, 0)] },
};
export const WIDE = Object.fromEntries(Object.entries(CHANGES).map(([name, change]) => [name, { ...base, ...change }]));
