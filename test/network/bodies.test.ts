// Bodies that are compressed, framed in a rarer way, or very large.
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { ENCODINGS } from '../support/compressing.ts';
import { runApp } from '../support/run-app.ts';
import { chat } from '../support/wires/chat.ts';
import { gemini } from '../support/wires/gemini.ts';
import { outcomes, runUnnoticed, STREAMED, WHOLE } from './support.ts';

const CLIENTS = { fetch: ['http'], patched: ['openai'] };
const NAMES = Object.keys(CLIENTS);

describe('compression', () => {
  const scripts = Object.fromEntries(
    NAMES.flatMap((name) => [
      ...ENCODINGS.flatMap((encoding) => [
        [`${name} ${encoding}`, { encoding, gated: encoding === 'gzip' }],
        [`${name} ${encoding} whole`, { encoding }],
      ]),
      [`${name} refused`, { encoding: 'gzip', status: 400 }],
      [`${name} unknown`, { headers: { 'content-encoding': 'compress' } }],
    ]),
  );
  let run;

  function answer(_, response, body) {
    if (!body.includes('corrupt')) return false;
    const start = gzipSync(chat.text({}, 'a')).subarray(0, 10);
    const type = JSON.parse(body).stream ? 'text/event-stream' : 'application/json';
    return response
      .writeHead(200, { 'content-type': type, 'content-encoding': 'gzip' })
      .end(Buffer.concat([start, Buffer.alloc(64, 0xff)]));
  }

  async function app({ connect, read, release, input }) {
    const seen = [];
    for (const [name, [file]] of Object.entries(input.clients)) {
      const { stream, whole, textOf } = await connect(file);
      const tryWhole = (model) => whole(model).catch((error) => error.name);
      for (const encoding of input.encodings) {
        const model = `${name} ${encoding}`;
        let texts = 0;
        seen.push(
          await read(stream(model), (chunk) => encoding === 'gzip' && textOf(chunk) && ++texts === 3 && release(model)),
        );
        seen.push(await tryWhole(`${model} whole`));
      }
      for (const kind of ['refused', 'unknown', 'corrupt']) seen.push(await read(stream(`${name} ${kind}`)));
      seen.push(await tryWhole(`${name} corrupt whole`));
    }
    return seen;
  }

  beforeAll(async () => {
    // The `fetch` of Node 22 cannot read zstd, though its zlib can.
    const encodings = ENCODINGS.filter((encoding) => encoding !== 'zstd' || !process.version.startsWith('v22'));
    run = await runUnnoticed(app, { scripts, answer, input: { clients: CLIENTS, encodings } });
    run.encodings = encodings;
  });

  test.for(ENCODINGS)('%s is read, streamed and whole', (encoding, { skip }) => {
    skip(!run.encodings.includes(encoding));
    for (const model of NAMES.map((name) => `${name} ${encoding}`)) {
      expect([outcomes(run, model), outcomes(run, `${model} whole`)]).toEqual([STREAMED, WHOLE]);
      expect(run.callsTo(model)[0].attributes).toMatchObject({
        'gen_ai.stream.chunk_count': 8,
        'gen_ai.stream.ttft_ms': expect.any(Number),
      });
    }
  });

  test("an error's body is read too", () => {
    expect(outcomes(run, 'fetch refused')).toEqual(['provider_error refused']);
  });

  test('an encoding that we do not know leaves the figures absent, unless a client reads the chunks', () => {
    expect([outcomes(run, 'fetch unknown'), outcomes(run, 'patched unknown')]).toEqual([['whole undefined'], STREAMED]);
    const [{ attributes }] = run.callsTo('fetch unknown');
    expect(Object.keys(attributes).filter((name) => name.startsWith('gen_ai.stream.'))).toEqual([]);
  });

  test.each(NAMES)('a corrupt body fails the call of %s', (name) => {
    expect([...run.callsTo(`${name} corrupt`), ...run.callsTo(`${name} corrupt whole`)]).toMatchObject([
      { attributes: { 'gen_ai.stream.termination': 'error' } },
      { failed: true },
    ]);
  });
});

test("Gemini's stream is read as a JSON array too", async () => {
  const bare = (frame) => frame.slice('data: '.length).trim();
  const wire = {
    contentType: 'application/json',
    open: () => '[',
    text: (turn, text) => `${bare(gemini.text(turn, text))}\r\n,`,
    close: (turn) => `${bare(gemini.close(turn))}]`,
  };
  const run = await runUnnoticed(
    async ({ url, input }) => {
      const init = { method: 'POST', body: JSON.stringify({ contents: [] }) };
      const texts = [];
      for (const model of input)
        texts.push(await (await fetch(`${url}/v1beta/models/${model}:streamGenerateContent`, init)).text());
      return texts;
    },
    { scripts: { array: { wire }, cut: { wire, fault: 'truncate' } }, input: ['array', 'cut'] },
  );
  expect([outcomes(run, 'array'), outcomes(run, 'cut')]).toEqual([STREAMED, ['truncated truncated']]);
  expect(run.calls.map(({ attributes }) => attributes['gen_ai.stream.chunk_count'])).toEqual([6, 3]);
});

test('white space before a stream that is sent as plain JSON is no part of it', async () => {
  const frame = JSON.stringify({
    choices: [{ delta: { content: 'a' }, finish_reason: 'stop' }],
    usage: { prompt_tokens: 1, completion_tokens: 5 },
  });
  async function answer(_, response, body) {
    response.writeHead(200, { 'content-type': 'application/json' });
    if (body.includes('apart')) await sleep(50, response.write('\n '));
    return response.end(`\r\n${frame}`);
  }
  const run = await runApp(
    async ({ url }) => {
      for (const model of ['together', 'apart']) {
        const body = JSON.stringify({ model, messages: [], stream: true });
        await (await fetch(`${url}/v1/chat/completions`, { method: 'POST', body })).text();
      }
    },
    { answer },
  );
  expect([outcomes(run, 'together'), outcomes(run, 'apart')]).toEqual([STREAMED, STREAMED]);
});

test('[DONE] is a finish, though no finish reason came', async () => {
  const clients = [
    ['http'],
    ['openai'],
    ['openai', { module: 'openai-v4' }],
    ['openai', { module: 'openai-v6' }],
    ['registry'],
  ];
  const wire = { close: () => 'data: [DONE]\n\n' };
  const run = await runApp(
    async ({ connect, read, input }) => {
      for (const client of input)
        for (const model of ['done', 'zipped']) await read((await connect(...client)).stream(model));
    },
    { scripts: { done: { wire }, zipped: { wire, encoding: 'gzip' } }, input: clients },
  );
  for (const model of ['done', 'zipped']) expect(outcomes(run, model)).toEqual(clients.map(() => 'finished undefined'));
  expect(run.spans.filter(({ failed, attributes }) => failed || attributes['gen_ai.response.finish_reasons'])).toEqual(
    [],
  );
});

test('a prompt of 50 MB and a frame of 10 MB are measured', async () => {
  const frameChars = 10 * 2 ** 20;
  const run = await runApp(
    async ({ connect, read, input }) => {
      const image = { type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(50 * 2 ** 20)}` } };
      for (const client of input) {
        await read(
          (await connect(client[0], { ...client[1], messages: [{ role: 'user', content: [image] }] })).stream('prompt'),
        );
        await read((await connect(...client)).stream('frame'));
      }
    },
    {
      scripts: { frame: { texts: ['x'.repeat(frameChars), 'y'] } },
      input: [['http'], ['http', { transport: 'node:http' }], ['openai']],
    },
  );
  expect(outcomes(run, 'prompt')).toEqual([...STREAMED, ...STREAMED, ...STREAMED]);
  const attributes = { 'gen_ai.stream.end_reason': 'finished', 'gen_ai.stream.response_char_count': frameChars + 1 };
  expect(run.callsTo('frame')).toMatchObject([{ attributes }, { attributes }, { attributes }]);
});
