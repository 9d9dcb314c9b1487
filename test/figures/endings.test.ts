// Failures that a client makes look like a cancel, and the names of servers.
import { describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { named } from '../support/wires/sse.ts';

const outcomeOf = ({ attributes }) => [attributes['gen_ai.stream.end_reason'], attributes['error.type']];
const TIMED_OUT = ['transport_error', 'timeout'];

test.concurrent.for([
  ['openai'],
  ['openai', { module: 'openai-v4' }],
  ['responses'],
  ['anthropic'],
  ['gemini'],
  ['bedrock', { module: 'bedrock-oldest' }],
  ['vercel-ai'],
  ['registry'],
  ['http', { transport: 'fetch' }],
  ['http', { transport: 'node:http' }],
  ['openai', {}, 'helper'],
  ['anthropic', {}, 'helper'],
])('a deadline is a timeout, alone or combined, before or in a stream: %j %j %s', async (input) => {
  const run = await runApp(
    async ({ connect, read, requested, messages, withManualTimeout, input: [name, options, helper] }) => {
      const { stream, client, textOf } = await connect(name, options);
      const resource = client?.chat?.completions ?? client?.messages;
      const open = helper ? (model, signal) => resource.stream({ model, messages, max_tokens: 9 }, { signal }) : stream;
      await withManualTimeout((ms, expire) =>
        read(open('hang', AbortSignal.timeout(ms)), (chunk) => void (textOf(chunk) && expire())),
      );
      await withManualTimeout(async (ms, expire) => {
        const deadline = AbortSignal.timeout(ms);
        const reading = read(
          (async () => open('silence', AbortSignal.any([new AbortController().signal, deadline])))(),
        );
        await requested('silence').then(expire);
        await reading;
      });
    },
    { input },
  );
  expect([...run.calls, ...run.operations].map(outcomeOf)).toEqual(
    [...run.calls, ...run.operations].map(() => TIMED_OUT),
  );
  expect(run.calls).toHaveLength(2);
});

test("undici's body timeout is a timeout, under a client and without one", async () => {
  const run = await runApp(async ({ connect, read, require }) => {
    const undici = require('undici');
    const dispatcher = new undici.Agent({ bodyTimeout: 1 });
    const settings = { fetch: undici.fetch, fetchOptions: { dispatcher } };
    const bare = await connect('http', { transport: 'undici.request', module: 'undici', settings: { dispatcher } });
    await Promise.all([await connect('openai', { settings }), bare].map(({ stream }) => read(stream('hang'))));
  });
  expect(run.calls.map(outcomeOf)).toEqual([TIMED_OUT, TIMED_OUT]);
});

test("a helper that crashes on a stream has failed, but one that the app's listener stops was left", async () => {
  const body = named({ type: 'message_start', message: { id: 'r1', content: [], usage: {} } }).repeat(2);
  const run = await runApp(
    async ({ connect, messages }) => {
      const { client } = await connect('anthropic');
      const open = (model) => client.messages.stream({ model, messages, max_tokens: 9 });
      await open('broken')
        .done()
        .catch(() => {});
      await open('hang')
        .on('text', () => JSON.parse(''))
        .done()
        .catch(() => {});
    },
    {
      answer: (_, response, sent) =>
        sent.includes('broken') && response.writeHead(200, { 'content-type': 'text/event-stream' }).end(body),
    },
  );
  expect(run.calls.map(outcomeOf)).toEqual([
    ['provider_error', 'invalid_response'],
    ['consumer_closed', 'cancelled'],
  ]);
});

describe('a server', () => {
  const namesOf = (run) => run.calls.map(({ attributes }) => attributes['gen_ai.provider.name']);
  const costsOf = (run) => run.calls.map(({ attributes }) => attributes['gen_ai.usage.cost.source']);
  const scripts = { 'openai/gpt-oss-120b': { served: 'openai/gpt-oss-120b' } };

  test('that the user has named has that name and its prices, on every way to it', async () => {
    const run = await runApp(
      async ({ connect, read }) => {
        for (const name of ['openai', 'vercel-ai', 'registry', 'groq'])
          await read((await connect(name)).stream('openai/gpt-oss-120b'));
      },
      { scripts, env: { STREAMSCOPE_PROVIDERS: 'other.test=vllm, 127.0.0.1 = Groq' } },
    );
    expect([namesOf(run), costsOf(run)]).toEqual([Array(4).fill('groq'), Array(4).fill('price_table')]);
  });

  test('that has named itself keeps the name when it fails, and leaves no stream counted as open', async () => {
    const run = await runApp(
      async ({ connect, read }) => {
        const { stream } = await connect('openai');
        for (const model of ['own', 'own', 'other']) await read(stream(model));
      },
      { scripts: { own: [{ headers: { server: 'llama.cpp' } }, { status: 500 }] } },
    );
    expect(namesOf(run)).toEqual(['llama.cpp', 'llama.cpp', 'openai']);
    expect(new Set(run.points('gen_ai.stream.active').map(({ sum }) => sum))).toEqual(new Set([0]));
  });

  test("on Azure that serves Claude is not Azure's OpenAI", async () => {
    const run = await runApp(
      async ({ connect, read, url }) => {
        const baseURL = 'https://shop.services.ai.azure.com/anthropic';
        const toLoopback = (_, init) => fetch(`${url}/v1/messages`, init);
        await read((await connect('anthropic', { settings: { baseURL, fetch: toLoopback } })).stream('sonnet'));
      },
      { scripts: { sonnet: { served: 'claude-sonnet-4-6' } } },
    );
    expect([namesOf(run), costsOf(run)]).toEqual([['azure.ai.inference'], ['price_table']]);
  });
});

test("Gemini's embeddings have their usage, through the client and at the socket", async () => {
  const answer = (_, response) =>
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ embeddings: [{ values: [1] }], usageMetadata: { promptTokenCount: 1000 } }));
  const run = await runApp(
    async ({ connect, url }) => {
      const model = 'gemini-embedding-001';
      await (await connect('gemini')).client.models.embedContent({ model, contents: 'a' });
      const body = JSON.stringify({ requests: [{ content: { parts: [{ text: 'a' }] } }] });
      await (await fetch(`${url}/v1beta/models/${model}:batchEmbedContents`, { method: 'POST', body })).text();
    },
    { answer },
  );
  const figures = { attributes: { 'gen_ai.usage.input_tokens': 1000, 'gen_ai.usage.cost.amount': 0.00015 } };
  expect(run.calls).toMatchObject([figures, figures]);
});

test("a refusal keeps the provider's code under a library that hides it", async () => {
  const error = { code: 400, type: 'exceed_context_size_error', message: 'x' };
  const run = await runApp(
    async ({ connect, read }) => {
      for (const name of ['openai', 'vercel-ai', 'registry', 'groq']) await read((await connect(name)).stream('a'));
    },
    {
      answer: (_, response) =>
        response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ error })),
    },
  );
  expect(run.calls.map(({ attributes }) => attributes['gen_ai.error.code'])).toEqual(Array(4).fill(error.type));
});

test("a refused call's duration has its status, whatever its client calls the error", async () => {
  const run = await runApp(
    async ({ connect, read }) => {
      for (const name of ['openai', 'vercel-ai', 'gemini', 'groq']) await read((await connect(name)).stream('limited'));
    },
    { scripts: { limited: { status: 429 } } },
  );
  expect(run.count('gen_ai.client.operation.duration', { 'http.response.status_code': 429 })).toBe(4);
});
