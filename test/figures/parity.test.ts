// The same frames give the same figures through a patched client, `ai`, a Registry and the socket.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { CASES } from './cases.ts';

const WAYS = {
  chat: {
    client: ['openai'],
    ai: ['openai', 'createOpenAI', 'chat'],
    registry: 'openai',
    path: '/v1/chat/completions',
  },
  responses: { client: ['responses'], ai: ['openai', 'createOpenAI', 'responses'], path: '/v1/responses' },
  anthropic: {
    client: ['anthropic', { beta: true }],
    ai: ['anthropic', 'createAnthropic', 'chat'],
    registry: 'anthropic',
    path: '/v1/messages',
  },
  gemini: {
    client: ['gemini'],
    ai: ['google', 'createGoogleGenerativeAI', 'chat'],
    registry: 'google',
    path: '/v1beta/models/MODEL:streamGenerateContent?alt=sse',
  },
  converse: {
    client: ['bedrock', { overHttp1: true }],
    ai: ['amazon-bedrock', 'createAmazonBedrock', 'languageModel'],
    path: '/model/MODEL/converse-stream',
  },
  ollama: { client: ['ollama', { method: 'chat' }], path: '/api/chat' },
  cohere: { client: ['cohere'], path: '/v2/chat' },
};
const ATTRIBUTES = {
  reason: 'stream.end_reason',
  code: 'error.code',
  provider: 'provider.name',
  served: 'response.model',
  input: 'usage.input_tokens',
  output: 'usage.output_tokens',
  cacheRead: 'usage.cache_read.input_tokens',
  cacheWrite: 'usage.cache_write.input_tokens',
  reasoning: 'usage.reasoning.output_tokens',
  queueMs: 'stream.server_queue_ms',
  loadMs: 'stream.server_load_ms',
  promptMs: 'stream.server_prompt_ms',
  generationMs: 'stream.server_generation_ms',
  rate: 'stream.output_tokens_per_second',
};

const BY_REGISTRY = 'by the Registry';

function figuresOf({ attributes }) {
  const usd = attributes['gen_ai.usage.cost.amount'];
  return {
    ...Object.fromEntries(Object.entries(ATTRIBUTES).map(([name, key]) => [name, attributes[`gen_ai.${key}`]])),
    finish: attributes['gen_ai.response.finish_reasons']?.join(),
    // A Registry's own prices come before the table's.
    usd: attributes['gen_ai.usage.cost.source'] === 'registry' ? BY_REGISTRY : usd && Number(usd.toFixed(9)),
  };
}

/** Each case has a server of its own, as a self-hosted model does. Each call is made under a span that names it. */
async function app({ load, require, connect, read, messages, input: { ways, cases } }) {
  const tracer = require('@opentelemetry/api').trace.getTracer('app');
  const callers = {
    client: async (url, model, method) => (await connect(ways.client[0], { ...ways.client[1], url }))[method](model),
    async ai(url, model, method) {
      const [name, create, kind] = ways.ai;
      const provider = (await load(`@ai-sdk/${name}`))[create]({
        apiKey: 'k',
        region: 'us-east-1',
        baseURL: `${url}/v1`,
      });
      return (await connect('vercel-ai'))[method](provider[kind](model));
    },
    registry: async (url, model, method) => (await connect('registry', { url, adapter: ways.registry }))[method](model),
    async path(url, model, method) {
      const body = JSON.stringify({
        model,
        messages,
        input: 'a',
        contents: [{ parts: [{ text: 'a' }] }],
        stream: method === 'stream',
      });
      const path = method === 'stream' ? ways.path : ways.path.replace(/streamG(\w+).*/, 'g$1').replace('-stream', '');
      const response = await fetch(url + path.replace('MODEL', model), { method: 'POST', body });
      return method === 'stream' ? response.body : response.text();
    },
  };
  for (const { title, url, model, method } of cases) {
    const take = method === 'stream' ? read : (result) => Promise.allSettled([result]);
    for (const way of Object.keys(ways))
      await tracer.startActiveSpan(`${way}: ${title}`, (span) =>
        take(callers[way](url, model, method)).then(() => span.end()),
      );
  }
}

describe.each(Object.entries(WAYS))('%s', (format, ways) => {
  const entries = Object.entries(CASES[format]);
  let run;

  beforeAll(async () => {
    const servers = entries.map(([, [{ body, type = 'text/event-stream', headers }]]) =>
      createServer((request, response) =>
        request.resume().on('end', () => response.writeHead(200, { 'content-type': type, ...headers }).end(body)),
      ).listen(0, '127.0.0.1'),
    );
    await Promise.all(servers.map((server) => once(server, 'listening')));
    const urlOf = (index) => `http://127.0.0.1:${servers[index].address().port}`;
    const cases = entries.map(([title, [{ model, method = 'stream' }]], index) => ({
      title,
      model,
      method,
      url: urlOf(index),
    }));
    run = await runApp(app, { input: { ways, cases } });
    for (const server of servers) server.close();
  });

  test.each(entries)('%s', (title, [, expected]) => {
    const byWay = Object.keys(ways).map((way) => {
      const { traceId } = run.spans.find(({ name }) => name === `${way}: ${title}`);
      return [way, run.calls.filter((call) => call.traceId === traceId).map(figuresOf)];
    });
    const atSocket = byWay.at(-1)[1];
    const usd = expected.usd && { usd: Number(expected.usd.toFixed(9)) };
    expect(atSocket).toMatchObject([{ reason: 'finished', ...expected, ...usd }]);
    const sameAs = ([figures]) => [{ ...atSocket[0], ...(figures?.usd === BY_REGISTRY && { usd: BY_REGISTRY }) }];
    expect(byWay).toEqual(byWay.map(([way, calls]) => [way, sameAs(calls)]));
  });
});
