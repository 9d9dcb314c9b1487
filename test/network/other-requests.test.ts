import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { runUnnoticed } from './support.ts';

const CHAT = JSON.stringify({ model: 'a', messages: [] });
const REQUESTS = [
  ['POST', '/orders', CHAT],
  ['POST', '/orders?next=/v1/chat/completions', CHAT],
  ['GET', '/v1/chat/completions'],
  ['PUT', '/v1/chat/completions', CHAT],
  ['POST', '/v1/chat/completions', 'model=a&messages=b'],
  ['POST', '/v1/chat/completions', '[]'],
  ['POST', '/v1/chat/completions', ''],
  ['POST', '/v1/messages', JSON.stringify({ to: '+15550100', body: 'hello' })],
  ['POST', '/v1/messages/count_tokens', CHAT],
  ['POST', '/surveys/7/responses', JSON.stringify({ input: 'yes' })],
  ['POST', '/lessons/3/completions', JSON.stringify({ user: 4 })],
  ['POST', '/api/chat', JSON.stringify({ messages: [] })],
  ['POST', '/api/generate', JSON.stringify({ report: 'monthly' })],
];
const echo = ({ method, url }, response, body) => response.end(`${method} ${url} ${body}`);

test('a request that is no LLM call by its path and its shape together gives nothing', async () => {
  const run = await runUnnoticed(
    async ({ load, url, input }) => {
      const [{ default: axios }, undici] = [await load('axios'), await load('undici')];
      const dispatcher = new undici.Agent();
      const seen = [];
      for (const [method, path, body] of input) {
        seen.push(await (await fetch(url + path, { method, body })).text());
        seen.push((await axios.request({ method, url: url + path, data: body, proxy: false })).data);
        seen.push(await (await undici.request(url + path, { method, body, dispatcher })).body.text());
      }
      return seen;
    },
    { answer: echo, input: REQUESTS },
  );
  expect([run.spans, run.metrics]).toEqual([[], []]);
});

test('other requests keep their objects as Node made them', async () => {
  const run = await runApp(
    async ({ require, url }) => {
      const request = require('node:http').request(`${url}/orders`, { method: 'POST' }).end('{}');
      const [response] = await require('node:events').once(request, 'response');
      return [request, response.resume()].flatMap((each) =>
        Object.getOwnPropertyNames(each).filter((name) => /^(emit|destroy|push|_read)$/.test(name)),
      );
    },
    { answer: echo },
  );
  expect(run.result).toEqual([]);
});

test("an upload to a path like an LLM's is not held", async () => {
  const run = await runApp(
    async ({ require, url, heldBytes }) => {
      const { Readable } = require('node:stream');
      const target = `${url}/channels/1/messages`;
      const held = [];
      async function* upload() {
        const before = await heldBytes();
        for (let megabytes = 0; megabytes < 40; megabytes++) yield Buffer.alloc(2 ** 20, '-');
        held.push((await heldBytes()) - before);
      }
      const request = Readable.from(upload(), { objectMode: false }).pipe(
        require('node:http').request(target, { method: 'POST' }),
      );
      (await require('node:events').once(request, 'response'))[0].resume();
      await (await require('undici').request(target, { method: 'POST', body: upload() })).body.text();
      return held;
    },
    { answer: (_, response) => response.end(), nodeArgs: ['--expose-gc'] },
  );
  expect(run.result.map((bytes) => bytes < 20 * 2 ** 20)).toEqual([true, true]);
  expect(run.spans).toEqual([]);
});
