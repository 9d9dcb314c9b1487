// Clients inside a bundle, where no module hook can see them.
import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { bundleOf, outcomes, runUnnoticed, STREAMED, WHOLE } from './support.ts';

const bundle = bundleOf('openai', '@anthropic-ai/sdk', '@google/genai', 'ai', '@ai-sdk/openai');
const FILES = ['openai', 'responses', 'anthropic', 'gemini', 'vercel-ai'];

async function clientsApp({ connect, load, loadFrom, read, input }) {
  const bundled = loadFrom(input.bundle);
  for (const name of input.patched) (await load('streamscope')).start().patch(name, await bundled(name));
  const seen = [];
  for (const file of input.files) {
    const { stream, whole, textOf } = await connect(file, { load: bundled });
    seen.push((await read(stream(`${file}-stream`))).chunks.map(textOf));
    await whole(`${file}-whole`);
  }
  return seen;
}

test.for([
  ['the socket', runUnnoticed, []],
  ['patch() and the socket', runApp, ['openai', '@anthropic-ai/sdk', '@google/genai']],
])('a call that is seen by %s counts once', async ([, start, patched]) => {
  const run = await start(clientsApp, { input: { bundle, files: FILES, patched } });
  expect(FILES.map((file) => [outcomes(run, `${file}-stream`), outcomes(run, `${file}-whole`)])).toEqual(
    FILES.map(() => [STREAMED, WHOLE]),
  );
  expect([run.spans.length, run.count('gen_ai.client.operation.duration')]).toEqual([12, 10]);
  expect(run.sum('gen_ai.client.token.usage')).toBe(120);
  // Only a patch sees the consumer.
  expect('gen_ai.stream.consumer_hold_ms' in run.callsTo('openai-stream')[0].attributes).toBe(patched.length > 0);
});

async function objectsApp({ connect, load, loadFrom, read, input, messages }) {
  const bundled = loadFrom(input.bundle);
  const { ai, openai, request } = await connect('vercel-ai', { load: bundled });
  const schema = ai.jsonSchema({ type: 'object' });
  let [chat, embedding] = [openai.chat, openai.embedding];
  if (input.overClient) {
    // A provider package that is built on `openai`: its requests are that client's.
    (await load('streamscope')).start().patch('openai', await bundled('openai'));
    const { client } = await connect('openai', { load: bundled });
    const fetch = async (url, init) => {
      const body = JSON.parse(init.body);
      if (url.endsWith('embeddings')) return Response.json(await client.embeddings.create(body));
      const answer = await client.chat.completions.create({ ...body, messages });
      if (!body.stream) return Response.json(answer);
      const frames = async function* () {
        for await (const chunk of answer) yield Buffer.from(`data: ${JSON.stringify(chunk)}\n\n`);
      };
      return new Response(ReadableStream.from(frames()));
    };
    ({ chat, embedding } = (await bundled('@ai-sdk/openai')).createOpenAI({
      apiKey: 'k',
      baseURL: client.baseURL,
      fetch,
    }));
  }
  const oneByOne = (id) => Object.defineProperty(embedding(id), 'maxEmbeddingsPerCall', { value: 1 });
  await ai.generateObject(request(chat('generateObject'), { schema }));
  await read(ai.streamObject(request(chat('streamObject'), { schema })).partialObjectStream);
  await ai.embed({ model: embedding('embed'), value: 'a' });
  await ai.embedMany({ model: oneByOne('embedMany'), values: ['a', 'b', 'c'] });
  await Promise.all([1, 2, 3].map(() => ai.generateObject(request(chat('together'), { schema }))));
  await ai.generateObject(request(chat('retried'), { schema, maxRetries: 1 }));
}

describe.each([
  { title: 'its own fetch', overClient: false },
  { title: 'a patched client', overClient: true },
])('bundled `ai` over $title', ({ overClient }) => {
  let run;

  beforeAll(async () => {
    const object = { texts: ['{"a"', ':1}'] };
    const scripts = { generateObject: object, streamObject: object, together: object };
    // `ai` retries only its own kind of error.
    scripts.retried = overClient ? object : [{ status: 429 }, object];
    run = await runApp(objectsApp, { scripts, input: { bundle, overClient } });
  });

  test.each([
    ['generateObject', 1],
    ['streamObject', 1],
    ['embed', 1],
    ['embedMany', 3],
  ])('%s is an operation over its %i calls', (method, count) => {
    const calls = run.callsTo(method);
    const operation = run.operations.find(({ id }) => id === calls[0].parentId);
    expect(operation).toMatchObject({ name: `gen_ai.${method}`, failed: false });
    expect(operation.attributes['gen_ai.usage.input_tokens']).toBe(7 * count);
    const call = { parentId: operation.id, failed: false, attributes: { 'server.address': '127.0.0.1' } };
    expect(calls).toMatchObject(Array.from({ length: count }, () => call));
    expect(run.sum('gen_ai.client.token.usage', { 'gen_ai.request.model': method, 'gen_ai.token.type': 'input' })).toBe(
      7 * count,
    );
  });

  test('a streamed object has its stream figures', () => {
    expect(outcomes(run, 'streamObject')).toEqual(STREAMED);
    expect(run.callsTo('streamObject')[0].attributes).toMatchObject({
      'gen_ai.stream.ttft_ms': expect.any(Number),
      'gen_ai.stream.chunk_count': 5,
    });
  });

  test("a streamed object's operation has its ending", () => {
    expect(run.operations.find(({ name }) => name === 'gen_ai.streamObject').attributes).toMatchObject({
      'gen_ai.stream.termination': 'complete',
      'gen_ai.stream.end_reason': 'finished',
    });
  });

  test('calls to one model at once have an operation each', () => {
    expect(outcomes(run, 'together')).toEqual([...WHOLE, ...WHOLE, ...WHOLE]);
    expect(new Set(run.callsTo('together').map(({ parentId }) => parentId)).size).toBe(3);
  });

  test('each try is an attempt, and there are no other spans', () => {
    expect(outcomes(run, 'retried')).toEqual(overClient ? WHOLE : ['whole refused', ...WHOLE]);
    expect([run.calls.length, run.spans.length]).toEqual([run.requests.length, run.requests.length + 8]);
  });
});

test.for([
  ['installed', undefined],
  ['bundled', bundle],
])('%s `ai` with its telemetry turned off', async ([, file]) => {
  const run = await runUnnoticed(
    async ({ connect, loadFrom, read, input }) => {
      const { ai, request, stream } = await connect('vercel-ai', input && { load: loadFrom(input) });
      const off = { telemetry: { isEnabled: false } };
      await read(ai.streamText(request('off', off)).textStream);
      await ai.generateText(request('off', off));
      await read(stream('on'));
    },
    { input: file },
  );
  // In a bundle nothing tells us of the setting, so the socket sees plain requests.
  expect(outcomes(run, 'off')).toEqual(file ? [...STREAMED, ...WHOLE] : []);
  expect([outcomes(run, 'on'), run.operations.length]).toEqual([STREAMED, 1]);
});
