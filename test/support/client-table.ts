const NO_SERVED_MODEL = { ids: 'Converse does not say which model served a call' };
const READS_ON = {
  drop: 'the library goes on waiting for a silent provider; vercel-ai.test.ts drops a flowing stream',
};

/**
 * Every real client, at its oldest and newest supported version. `file` is in clients/ and `options` go to it.
 * `except` names the endings that the client gives no way to reach or to see, with the reason.
 */
export const CLIENTS = [
  { title: 'openai 4.0', file: 'openai', options: { module: 'openai-v4' }, provider: 'openai' },
  { title: 'openai 5', file: 'openai', options: { module: 'openai-v5' }, provider: 'openai' },
  { title: 'openai 6', file: 'openai', options: { module: 'openai-v6' }, provider: 'openai' },
  { title: 'openai 7', file: 'openai', provider: 'openai' },
  { title: 'openai 5 responses', file: 'responses', options: { module: 'openai-v5' }, provider: 'openai' },
  { title: 'openai 7 responses', file: 'responses', provider: 'openai' },
  { title: 'anthropic 0.32', file: 'anthropic', options: { module: 'anthropic-oldest' }, provider: 'anthropic' },
  {
    title: 'anthropic 0.32 beta',
    file: 'anthropic',
    options: { module: 'anthropic-oldest', beta: true },
    provider: 'anthropic',
  },
  { title: 'anthropic 1', file: 'anthropic', provider: 'anthropic' },
  { title: 'anthropic 1 beta', file: 'anthropic', options: { beta: true }, provider: 'anthropic' },
  {
    title: 'gemini 1.20',
    file: 'gemini',
    options: { module: 'genai-oldest' },
    provider: 'gcp.gemini',
  },
  { title: 'gemini 3', file: 'gemini', provider: 'gcp.gemini' },
  {
    title: 'bedrock 3.587',
    file: 'bedrock',
    options: { module: 'bedrock-oldest' },
    provider: 'aws.bedrock',
    except: NO_SERVED_MODEL,
  },
  { title: 'bedrock 3.1199', file: 'bedrock', provider: 'aws.bedrock', http2: true, except: NO_SERVED_MODEL },
  {
    title: 'ai 7.0',
    file: 'vercel-ai',
    options: { module: 'ai-oldest' },
    provider: 'openai',
    hasOperation: true,
    except: READS_ON,
  },
  { title: 'ai 7.1', file: 'vercel-ai', provider: 'openai', hasOperation: true, except: READS_ON },
  { title: 'Registry over openai', file: 'registry', provider: 'openai', hasOperation: true },
  {
    title: 'Registry chat over openai',
    file: 'registry',
    options: { method: 'streamChat' },
    provider: 'openai',
    hasOperation: true,
  },
  {
    title: 'Registry over anthropic',
    file: 'registry',
    options: { adapter: 'anthropic' },
    provider: 'anthropic',
    hasOperation: true,
  },
  {
    title: 'Registry over google',
    file: 'registry',
    options: { adapter: 'google' },
    provider: 'gcp.gemini',
    hasOperation: true,
  },
];

const UNSEEN_DROP = { drop: 'no transport cancels a body that was half read, so the socket sees an open stream' };
const NO_ID = { ids: 'Ollama gives a response no id' };
/** `fetch` shows its body only as it sends it, so a refused connection has no model. */
const OVER_FETCH = { hidesUnsentBody: true };
/** The client leaves a stream by aborting its own controller. */
const LEAVES_BY_ABORT = { leave: 'abort', 'throw-in-loop': 'abort' };
/** The client keeps the connection of a stream that was left, so it is open until the process exits. */
const LEAVES_OPEN = { leave: 'exit', 'throw-in-loop': 'exit' };
/** On a signal, the client makes the very call that its transport makes for a body that is left. */
const ABORTS_BY_LEAVING = { abort: 'leave' };

const socketClient = (title, file, provider, options, { except, ...more } = {}) => ({
  title,
  file,
  options,
  provider,
  except: { ...UNSEEN_DROP, ...except },
  ...more,
});
const overHttp = (title, transport, module, more) => socketClient(title, 'http', 'openai', { transport, module }, more);
const aiOverOpenAi = (major, openaiModule) =>
  socketClient(
    `ai ${major}`,
    'any-ai',
    'openai',
    { module: `ai-v${major}`, openaiModule },
    { ...OVER_FETCH, readsAs: LEAVES_OPEN },
  );
const aiOverGateway = (title, module, gatewayPath, more) =>
  socketClient(title, 'any-ai', 'vercel', { module, gatewayPath }, more);
const ollama = (method) =>
  socketClient(
    `ollama ${method}`,
    'ollama',
    'ollama',
    { method },
    { ...OVER_FETCH, readsAs: LEAVES_OPEN, except: NO_ID },
  );

/** Clients that no patch sees, in the form of `CLIENTS`. `readsAs` names the endings that a socket takes for another. */
export const SOCKET_CLIENTS = [
  overHttp('fetch', 'fetch', undefined, OVER_FETCH),
  // From Node 26 on, this is HTTP/2.
  overHttp('fetch over TLS', 'fetch', undefined, { ...OVER_FETCH, tls: true }),
  overHttp('node:http', 'node:http'),
  overHttp('node:http2', 'node:http2', undefined, { http2: true }),
  overHttp('axios', 'axios', 'axios'),
  overHttp('undici 5 request', 'undici.request', 'undici-v5', { readsAs: ABORTS_BY_LEAVING }),
  overHttp('undici 5 fetch', 'undici.fetch', 'undici-v5', OVER_FETCH),
  overHttp('undici 7 request', 'undici.request', 'undici'),
  overHttp('undici 7 fetch', 'undici.fetch', 'undici', OVER_FETCH),
  socketClient(
    'openai 4.0 completions',
    'completions',
    'openai',
    { module: 'openai-v4' },
    { readsAs: ABORTS_BY_LEAVING },
  ),
  socketClient('openai 7 completions', 'completions', 'openai', {}, { ...OVER_FETCH, readsAs: LEAVES_BY_ABORT }),
  socketClient('groq', 'groq', 'openai', {}, OVER_FETCH),
  socketClient('mistral', 'mistral', 'openai', {}, OVER_FETCH),
  socketClient('mistral fim', 'mistral', 'openai', { fim: true }, OVER_FETCH),
  socketClient('openrouter', 'openrouter', 'openai', {}, OVER_FETCH),
  ollama('chat'),
  ollama('generate'),
  socketClient(
    'cohere',
    'cohere',
    'cohere',
    {},
    { ...OVER_FETCH, except: { ids: 'Cohere does not say which model served a call' } },
  ),
  socketClient('gemini 3 interactions', 'interactions', 'gcp.gemini', {}, OVER_FETCH),
  socketClient(
    'bedrock 3.587 invoke',
    'bedrock-invoke',
    'aws.bedrock',
    { module: 'bedrock-oldest' },
    { readsAs: { ...LEAVES_OPEN, ...ABORTS_BY_LEAVING } },
  ),
  socketClient('bedrock 3.1199 invoke', 'bedrock-invoke', 'aws.bedrock', {}, { http2: true, readsAs: LEAVES_OPEN }),
  aiOverOpenAi(4, 'ai-sdk-openai-v1'),
  aiOverOpenAi(5, 'ai-sdk-openai-v2'),
  aiOverOpenAi(6, 'ai-sdk-openai-v3'),
  aiOverGateway('ai 5 gateway', 'ai-v5', '/v1/ai', { readsAs: LEAVES_OPEN }),
  aiOverGateway('ai 6 gateway', 'ai-v6', '/v3/ai', { readsAs: LEAVES_OPEN }),
  aiOverGateway('ai 7 gateway', 'ai', '/v4/ai', { hasOperation: true, except: READS_ON }),
];
