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
    except: { 'error-frame': 'the client drops the frame, so the stream reads as truncated' },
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

const overHttp = (title, transport, module) => ({
  title,
  file: 'http',
  options: { transport, module },
  provider: 'openai',
});
const aiOverOpenAi = (major, openaiModule) => ({
  title: `ai ${major}`,
  file: 'any-ai',
  options: { module: `ai-v${major}`, openaiModule },
  provider: 'openai',
});
const aiOverGateway = (title, module, gatewayPath) => ({
  title,
  file: 'any-ai',
  options: { module, gatewayPath },
  provider: 'vercel',
});
const NO_ID = { ids: 'Ollama gives a response no id' };

/** Clients that no patch sees, in the form of `CLIENTS`. */
export const SOCKET_CLIENTS = [
  overHttp('fetch', 'fetch'),
  overHttp('node:http', 'node:http'),
  overHttp('axios', 'axios', 'axios'),
  overHttp('undici 5 request', 'undici.request', 'undici-v5'),
  overHttp('undici 5 fetch', 'undici.fetch', 'undici-v5'),
  overHttp('undici 7 request', 'undici.request', 'undici'),
  overHttp('undici 7 fetch', 'undici.fetch', 'undici'),
  { title: 'openai 4.0 completions', file: 'completions', options: { module: 'openai-v4' }, provider: 'openai' },
  { title: 'openai 7 completions', file: 'completions', provider: 'openai' },
  { title: 'groq', file: 'groq', provider: 'openai' },
  { title: 'mistral', file: 'mistral', provider: 'openai' },
  { title: 'mistral fim', file: 'mistral', options: { fim: true }, provider: 'openai' },
  { title: 'openrouter', file: 'openrouter', provider: 'openai' },
  { title: 'ollama chat', file: 'ollama', provider: 'ollama', except: NO_ID },
  { title: 'ollama generate', file: 'ollama', options: { method: 'generate' }, provider: 'ollama', except: NO_ID },
  {
    title: 'cohere',
    file: 'cohere',
    provider: 'cohere',
    except: { ids: 'Cohere does not say which model served a call' },
  },
  { title: 'gemini 3 interactions', file: 'interactions', provider: 'gcp.gemini' },
  {
    title: 'bedrock 3.587 invoke',
    file: 'bedrock-invoke',
    options: { module: 'bedrock-oldest' },
    provider: 'aws.bedrock',
  },
  { title: 'bedrock 3.1199 invoke', file: 'bedrock-invoke', provider: 'aws.bedrock', http2: true },
  aiOverOpenAi(4, 'ai-sdk-openai-v1'),
  aiOverOpenAi(5, 'ai-sdk-openai-v2'),
  aiOverOpenAi(6, 'ai-sdk-openai-v3'),
  aiOverGateway('ai 5 gateway', 'ai-v5', '/v1/ai'),
  aiOverGateway('ai 6 gateway', 'ai-v6', '/v3/ai'),
  { ...aiOverGateway('ai 7 gateway', 'ai', '/v4/ai'), hasOperation: true, except: READS_ON },
];
