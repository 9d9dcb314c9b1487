import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { endpointAt } from '../../src/wire/endpoints.ts';
import { serverOf } from '../../src/wire/providers.ts';
import { payloadsOf } from '../support/any-payload.ts';

/** `target` is a path on an unknown host, or a whole URL. Nothing is sent. */
function recognise(target, body, headers = {}) {
  const [, origin = 'http://127.0.0.1:1', path] = /^(https?:\/\/[^/]+)?(.*)$/s.exec(target);
  return endpointAt(path)?.recognise({ path, body, server: serverOf(origin), header: (name) => headers[name] });
}

/** Provider, operation, method, model, and whether it streams. */
function summary(target, body, headers) {
  const call = recognise(target, body, headers);
  return (
    call &&
    `${call.provider} ${call.operationName} ${call.method} ${call.model ?? '-'}${call.streamed ? ' streamed' : ''}`
  );
}

const messages = [{ role: 'user', content: 'q' }];
const chat = { model: 'm', messages };
const prompt = { model: 'm', prompt: 'q' };
const input = { model: 'm', input: 'q' };
const contents = { contents: [] };
const VERTEX = '/v1/projects/p/locations/l/publishers';
const ARN = 'arn:aws:bedrock:r:1:inference-profile/m';
const gateway = { 'ai-language-model-id': 'a/m', 'ai-language-model-streaming': 'true' };

/** Each row is a target, a body, its summary, and any headers. */
const CALLS = [
  ['/v1/chat/completions', { ...chat, stream: true }, 'openai chat chat.completions.create m streamed'],
  ['/v1/chat/completions', { messages }, 'openai chat chat.completions.create -'],
  ['/v1/account/models/secret/chat/completions', { messages }, 'openai chat chat.completions.create -'],
  ['/openai/v1/chat/completions', chat, 'openai chat chat.completions.create m'],
  ['https://api.groq.com/openai/v1/chat/completions', chat, 'groq chat chat.completions.create m'],
  ['https://ai-gateway.vercel.sh/v1/chat/completions', chat, 'vercel chat chat.completions.create m'],
  ['/openai/v1/chat/completions', chat, 'azure.ai.openai chat chat.completions.create m', { 'api-key': 'k' }],
  ['/openai/deployments/d%201/chat/completions', { messages }, 'azure.ai.openai chat chat.completions.create d 1'],
  ['/openai/deployments/d/chat/completions', chat, 'azure.ai.openai chat chat.completions.create m'],
  ['/openai/deployments/%E0%A4%A/embeddings', { input: 'q' }, 'azure.ai.openai embeddings embeddings.create %E0%A4%A'],
  ['/openai/deployments/d/completions', { prompt: 'q' }, 'azure.ai.openai text_completion completions.create d'],
  ['/v1/completions', prompt, 'openai text_completion completions.create m'],
  ['https://api.mistral.ai/v1/fim/completions', prompt, 'mistral_ai text_completion fim.complete m'],
  ['/v1/agents/completions', { agent_id: 'a', messages }, 'openai chat agents.complete -'],
  ['/v1/responses', { ...input, stream: true }, 'openai chat responses.create m streamed'],
  ['/v1/responses', { prompt: { id: 'pmpt_1' } }, 'openai chat responses.create -'],
  ['/v1/responses/compact', { model: 'm', previous_response_id: 'r' }, 'openai chat responses.compact m'],
  ['/api/embeddings', input, 'openai embeddings embeddings.create m'],
  ['/anthropic/v1/messages', { ...chat, stream: true }, 'anthropic chat messages.create m streamed'],
  ['/claude/messages', { ...chat, max_tokens: 9 }, 'anthropic chat messages.create m'],
  ['/v1beta/models/m:generateContent', contents, 'gcp.gemini generate_content generateContent m'],
  ['/v1beta/tunedModels/m:generateContent', contents, 'gcp.gemini generate_content generateContent tunedModels/m'],
  [
    `${VERTEX}/google/models/m:streamGenerateContent`,
    contents,
    'gcp.vertex_ai generate_content generateContentStream m streamed',
  ],
  [
    '/v1/projects/p/locations/l/endpoints/1:generateContent',
    contents,
    'gcp.vertex_ai generate_content generateContent -',
  ],
  ['/v1beta/models/m:embedContent', { model: 'models/m', content: {} }, 'gcp.gemini embeddings embedContent m'],
  ['/v1beta/models/m:batchEmbedContents', { requests: [] }, 'gcp.gemini embeddings embedContent m'],
  [
    `${VERTEX}/google/models/text-embedding-005:predict`,
    { instances: [] },
    'gcp.vertex_ai embeddings embedContent text-embedding-005',
  ],
  [
    `${VERTEX}/anthropic/models/m%401:streamRawPredict`,
    { messages, stream: true },
    'gcp.vertex_ai chat messages.create m@1 streamed',
  ],
  [`${VERTEX}/mistralai/models/m:rawPredict`, chat, 'gcp.vertex_ai chat chat.completions.create m'],
  ['/v1beta/interactions', { ...input, stream: true }, 'gcp.gemini generate_content interactions.create m streamed'],
  [
    '/v1/projects/p/locations/l/interactions',
    { agent: 'a', input: 'q' },
    'gcp.vertex_ai generate_content interactions.create -',
  ],
  ['/api/chat', chat, 'ollama chat chat m streamed'],
  ['/api/generate', { ...prompt, stream: false }, 'ollama text_completion generate m'],
  ['/api/embed', input, 'ollama embeddings embed m'],
  ['/api/embeddings', prompt, 'ollama embeddings embeddings m'],
  ['https://ollama.com/v1/chat/completions', chat, 'ollama chat chat.completions.create m'],
  ['/v2/chat', { ...chat, stream: true }, 'cohere chat chat m streamed'],
  ['/v2/embed', { model: 'm', texts: [] }, 'cohere embeddings embed m'],
  ['/model/m%3A0/converse', { messages }, 'aws.bedrock chat converse m:0'],
  [
    `/model/${encodeURIComponent(ARN)}/converse-stream`,
    { messages },
    `aws.bedrock chat converseStream ${ARN} streamed`,
  ],
  [`/model/${ARN}/invoke`, { messages }, `aws.bedrock chat invokeModel ${ARN}`],
  [
    '/model/m:0/invoke-with-response-stream',
    { prompt: 'q' },
    'aws.bedrock text_completion invokeModelWithResponseStream m:0 streamed',
  ],
  ['/model/titan-text/invoke', { inputText: 'q' }, 'aws.bedrock text_completion invokeModel titan-text'],
  ['/model/titan-embed/invoke', { inputText: 'q' }, 'aws.bedrock embeddings invokeModel titan-embed'],
  ['/model/m/invoke', { texts: [], input_type: 'search_query' }, 'aws.bedrock embeddings invokeModel m'],
  ['/v4/ai/language-model', { prompt: [] }, 'vercel chat languageModel a/m streamed', gateway],
  ['/v1/ai/embedding-model', { values: [] }, 'vercel embeddings embeddingModel a/m', { 'ai-model-id': 'a/m' }],
];

const CALLS_WITHOUT_A_BODY = [
  ['/v1/chat/completions', 'openai chat chat.completions.create -'],
  ['/v1/chat/completions', 'openai chat chat.completions.create - streamed', { accept: 'text/event-stream' }],
  ['https://api.openai.com/v1/responses', 'openai chat responses.create -'],
  ['/v1/completions', 'openai text_completion completions.create -', { 'user-agent': 'OpenAI/JS 7.83.0' }],
  ['/openai/deployments/d/embeddings', 'azure.ai.openai embeddings embeddings.create d'],
  ['/v1/messages', 'anthropic chat messages.create -', { 'anthropic-version': '2023-06-01' }],
  ['/v1beta/models/m:streamGenerateContent', 'gcp.gemini generate_content generateContentStream m streamed'],
  ['/v1/interactions', 'gcp.gemini generate_content interactions.create -', { 'x-goog-api-key': 'k' }],
  ['http://localhost:11434/api/chat', 'ollama chat chat - streamed'],
  ['https://api.cohere.com/v2/chat', 'cohere chat chat -'],
  ['/model/m/converse', 'aws.bedrock chat converse m'],
  ['https://bedrock-runtime.r.amazonaws.com/model/embed/invoke', 'aws.bedrock embeddings invokeModel embed'],
  ['/v3/ai/language-model', 'vercel chat languageModel a/m streamed', gateway],
];

const OTHER_REQUESTS = [
  ['/v1/messages', { to: 'ann', text: 'hi' }],
  ['/conversations/1/messages', chat],
  ['https://api.openai.com/v1/threads/t/messages', messages[0]],
  ['/api/chat', { messages }],
  ['/api/chat', { model: 'm', messages: [{ role: 'user', parts: [] }] }],
  ['/api/chat', { model: 'm', messages: [], keep_alive: 0 }],
  ['/api/generate', { model: 'm' }],
  ['/v1/chat/completions', null],
  ['/v1/chat/completions', prompt],
  ['/lessons/1/completions', { prompt: 'q' }],
  ['/surveys/1/responses', { input: 'yes' }],
  ['/v1/interactions', input],
  ['/v2/chat', { message: 'hi' }],
  ['/model/stability.sd3/invoke', { prompt: 'q' }],
  ['/model/m/invoke', { query: 'q', documents: [] }],
  ['/v4/ai/language-model', { prompt: [] }],
  ...[
    '/v1/messages',
    'https://api.openai.com/v1/threads/t/messages',
    '/api/chat',
    '/v1/responses',
    '/v1/embeddings',
    '/v1beta/interactions',
    '/model/m/invoke',
    'https://bedrock-runtime.r.amazonaws.com/model/stability.sd3/invoke',
  ].map((target) => [target, undefined]),
];

const OTHER_PATHS = [
  '',
  '/',
  '/constructor',
  '/v1/traces',
  '/v1/messages/count_tokens',
  '/v1/messages/batches',
  '/v1/responses/r/cancel',
  '/v1/responses/input_tokens',
  '/v1beta/models/m:countTokens',
  `${VERTEX}/anthropic/models/count-tokens:rawPredict`,
  `${VERTEX}/google/models/imagen-4:predict`,
  '/support/chat',
  '/db/compact',
  '/functions/f/invoke',
];

describe('an LLM call', () => {
  test.for(CALLS)('%s with %j is %s', ([target, body, expected, headers]) => {
    expect(summary(target, body, headers)).toBe(expected);
  });

  test.for(CALLS_WITHOUT_A_BODY)('%s without a body is %s', ([target, expected, headers]) => {
    expect(summary(target, undefined, headers)).toBe(expected);
  });
});

describe('other traffic', () => {
  test.each(OTHER_REQUESTS)('%s with %j is no call', (target, body) => {
    expect(recognise(target, body)).toBeUndefined();
  });

  test.each(OTHER_PATHS)('"%s" is ruled out by its path, so its body is never held', (path) => {
    expect(endpointAt(path)).toBeUndefined();
  });
});

test('no request makes it throw, and a model is a short text or absent', () => {
  const targets = fc.constantFrom(...CALLS.map(([target]) => target));
  const garbled = fc
    .tuple(targets, fc.nat(60), fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('%', '%ff', 'x'.repeat(999))))
    .map(([target, at, noise]) => target.slice(0, at) + noise + target.slice(at));
  const bodies = payloadsOf([...new Set(CALLS.flatMap(([, body]) => Object.keys(body)))], ['m', true, messages]);
  const headers = fc.dictionary(fc.constantFrom(...Object.keys(gateway), 'user-agent', 'accept'), fc.string());
  fc.assert(
    fc.property(fc.oneof(targets, garbled), fc.option(bodies, { nil: undefined }), headers, (...request) => {
      expect(recognise(...request)?.model ?? 'absent').toMatch(/^.{1,256}$/su);
    }),
    { numRuns: 2000 },
  );
});
