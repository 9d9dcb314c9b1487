// Ollama's paths are also what apps name their own services, which answer in formats of their own.
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { outcomes, runUnnoticed } from './support.ts';

const LINE = '{"model":"m","message":{"content":"Hi"},"response":"Hi","done":false}\n';
/** By model: the content type and the body of the answer. */
const OWN = {
  events: ['text/event-stream', 'data: {"token":"Hi"}\n\n'],
  relayed: ['text/event-stream', 'data: {"model":"m","choices":[{"delta":{"content":"Hi"}}]}\n\n'],
  text: ['text/plain', 'Hi there'],
  object: ['application/json', '{"reply":"Hi","error":false}'],
  'own-done': ['application/x-ndjson', '{"token":"Hi","done":false}\n{"done":true}\n'],
  lines: ['application/x-ndjson', '\n{"token":"Hi"}\n{"token":"there"}\n'],
};
const OLLAMA = {
  cut: ['application/x-ndjson', LINE],
  'cut-untyped': ['text/plain', LINE],
  'cut-with-mark': ['application/x-ndjson', `\uFEFF${LINE}`],
  'cut-events': ['text/event-stream', `data: {"status":"loading"}\n\ndata: ${LINE}\n`],
  failed: ['application/x-ndjson', '{"error":"out of memory"}\n'],
  'login-page': ['text/html', '<html>'],
};
const PATHS = ['/api/chat', '/api/generate'];
let run;

function answer(_request, response, body) {
  const [type, text] = { ...OWN, ...OLLAMA }[JSON.parse(body).model];
  return response.writeHead(200, { 'content-type': type }).end(text);
}

beforeAll(async () => {
  run = await runUnnoticed(
    async ({ url, input: { paths, models } }) => {
      const seen = [];
      for (const path of paths) {
        for (const model of models) {
          const body = JSON.stringify({ model, prompt: 'q', messages: [{ role: 'user', content: 'q' }] });
          const headers = model === 'login-page' ? { 'user-agent': 'ollama-js/0.6' } : {};
          seen.push(await (await fetch(url + path, { method: 'POST', headers, body })).text());
        }
      }
      return seen;
    },
    { answer, input: { paths: PATHS, models: Object.keys({ ...OWN, ...OLLAMA }) } },
  );
});

test.each(Object.keys(OWN))('an answer of %s is no failure, and has no stream figures', (model) => {
  expect(run.callsTo(model).map(({ failed }) => failed)).toEqual([false, false]);
  const names = run.callsTo(model).flatMap(({ attributes }) => Object.keys(attributes));
  expect(names.filter((name) => name.startsWith('gen_ai.stream.'))).toEqual([]);
});

test.each([
  ['cut', 'truncated'],
  ['cut-untyped', 'truncated'],
  ['cut-with-mark', 'truncated'],
  ['cut-events', 'truncated'],
  ['failed', 'provider_error'],
  ['login-page', 'truncated'],
])("Ollama's %s answer ends as %s", (model, reason) => {
  expect(outcomes(run, model)).toEqual(PATHS.map(() => expect.stringContaining(`${reason} `)));
});

test('an observed stream of such a service finishes, and its operation has the figures', async () => {
  const observed = await runApp(
    async ({ load, url, read }) => {
      async function* texts() {
        const body = JSON.stringify({ model: 'text', messages: [{ role: 'user', content: 'q' }] });
        yield* (await fetch(`${url}/api/chat`, { method: 'POST', body })).body.pipeThrough(new TextDecoderStream());
      }
      await read((await load('streamscope')).observeStream(texts(), { provider: 'own', model: 'text' }));
    },
    { answer },
  );
  expect(observed.calls).toMatchObject([{ failed: false, attributes: { 'gen_ai.provider.name': 'own' } }]);
  expect(observed.operations).toMatchObject([
    { attributes: { 'gen_ai.stream.end_reason': 'finished', 'gen_ai.stream.response_char_count': 8 } },
  ]);
});

test('plain text that goes on for longer than the stall limit is no stall', async () => {
  const slow = await runApp(
    async ({ url }) => {
      const body = JSON.stringify({ model: 'm', prompt: 'q' });
      await (await fetch(`${url}/api/generate`, { method: 'POST', body })).text();
    },
    {
      async answer(_request, response) {
        for (const text of ['\n', ...Array(35).fill('Hi ')]) await sleep(100, response.write(text));
        return response.end();
      },
      env: { STREAMSCOPE_STALL_AFTER_MS: '2000' },
    },
  );
  expect(slow.spans).toMatchObject([{ name: 'text_completion m', failed: false }]);
});
