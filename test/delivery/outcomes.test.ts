// What is buffering and what is not, and a user who leaves.
import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';

const PACED = { texts: Array(25).fill('some words '), gapMs: 60 };
const VARIED = { ...PACED, texts: PACED.texts.map((_, n) => `${Math.sin(n + 1).toString(36)} `) };
const scripts = { paced: PACED, varied: VARIED, thinking: { think: true }, left: { gated: true, served: 'gpt-4o' } };

async function app({ load, require, connect, read, release, url, messages, sleep, until, input }) {
  const { default: express } = await load('express');
  const { default: compression } = await load('compression');
  const { listening, relay } = require('./servers.cjs');
  const { stream, textOf } = await connect('openai');
  const vercel = await connect('vercel-ai');
  if (input?.ownInstrumentation)
    void (new (require('@opentelemetry/instrumentation-http').HttpInstrumentation)(), require('http'));
  async function* texts(model = 'paced') {
    for await (const chunk of await stream(model)) if (textOf(chunk)) yield `data: ${textOf(chunk)}\n\n`;
  }
  const all = async (model) => (await read(texts(model))).chunks.join('');
  const declare = (response) => response.setHeader('content-type', 'text/event-stream');
  let isDone = false;
  const handlers = {
    compressed: [compression(), (_, response) => relay(texts(), response)],
    flushed: [
      compression(),
      async (_, response) => {
        declare(response);
        for await (const text of texts()) void (response.write(text), response.flush());
        response.end();
      },
    ],
    async collected(_, response) {
      const ping = setInterval(() => response.write(': ping\n\n'), 20);
      response.writeHead(200, { 'Content-Type': 'text/event-stream' });
      const text = await all();
      clearInterval(ping);
      response.end(text);
    },
    compressedThenTitle: [
      compression(),
      async (_, response) => {
        declare(response);
        for await (const text of texts('varied')) response.write(text);
        await all('short');
        response.end();
      },
    ],
    async pinged(_, response) {
      const ping = setInterval(() => response.write(Buffer.from('event: ping\ndata: {}\n\n')), 50);
      declare(response);
      response.end(await all().finally(() => clearInterval(ping)));
    },
    async progress(_, response) {
      const progress = setInterval(() => response.write(`data: ${'still searching '.repeat(20)}\n\n`), 500);
      declare(response);
      await all().finally(() => clearInterval(progress));
      for await (const text of texts('short')) response.write(text);
      response.end();
    },
    async text(_, response) {
      const text = await all();
      response.writeHead(200, { 'content-type': 'text/plain' }).end(text);
    },
    json: async (_, response) => response.json({ text: await all() }),
    async helperFirst(_, response) {
      declare(response);
      await all();
      response.write('event: planned\n\n');
      for await (const text of texts('thinking')) response.write(text);
      response.end();
    },
    async helperLast(_, response) {
      declare(response);
      for await (const text of texts('short')) response.write(text);
      await all();
      response.end('data: [DONE]\n\n');
    },
    async tool(_, response) {
      declare(response);
      for await (const text of texts('short')) response.write(text);
      await sleep(500);
      for await (const text of texts('short')) response.write(text);
      response.end();
    },
    async piped(_, response) {
      const body = JSON.stringify({ model: 'paced', messages, stream: true });
      const upstream = await fetch(`${url}/v1/chat/completions`, { method: 'POST', body });
      await require('node:stream/promises').pipeline(upstream.body, declare(response));
    },
    ai: (_, response) => vercel.ai.streamText(vercel.request('paced')).pipeTextStreamToResponse(response),
    async destroyed(_, response) {
      declare(response);
      for await (const text of texts('short')) response.write(text);
      response.destroy(new Error('the app gave up'));
    },
    async left(_, response) {
      response.on('close', () => sleep(200).then(() => release('left')));
      await relay(texts('left'), response);
      isDone = true;
    },
    plain: (_, response) => response.end(),
  };
  const server = express();
  for (const [name, handler] of Object.entries(handlers)) server.post(`/${name}`, handler);
  const { visit, close } = await listening(require('node:http').createServer(server));
  const ask = (name) =>
    read(
      visit(`/${name}`).then(({ body }) => body),
      () => name === 'left',
    );
  await Promise.all((input?.only ?? [...Object.keys(handlers), 'compressed']).map(ask));
  await until(() => isDone);
  close();
}

const deliveryOf = (run, route) => {
  const { attributes } = run.spans.find(({ name }) => name === `POST /${route}`);
  const names = ['outcome', 'ttft_ms', 'max_delay_ms', 'unread_ms'];
  return Object.fromEntries(names.map((name) => [name, attributes[`gen_ai.delivery.${name}`]]));
};

describe('a response', () => {
  let run;
  beforeAll(async () => void (run = await runApp(app, { scripts, env: { STREAMSCOPE_REPORT: 'terminal' } })));

  test.each([
    ['compressed', 'buffered'],
    ['collected', 'buffered'],
    ['compressedThenTitle', 'buffered'],
    ['pinged', 'buffered'],
    ['json', 'whole'],
    ['text', 'whole'],
    ...['flushed', 'helperFirst', 'helperLast', 'tool', 'piped', 'ai', 'destroyed'].map((route) => [route, 'streamed']),
    ['plain', undefined],
  ])('that is %s has the outcome %s', (route, outcome) => {
    expect(deliveryOf(run, route)).toMatchObject({ outcome, unread_ms: undefined });
  });

  test.each(['compressed', 'collected', 'pinged', 'helperFirst', 'progress'])(
    'that is %s gives its first text after the paced call',
    (route) => {
      const span = run.spans.find(({ name }) => name === `POST /${route}`);
      const paced = run.callsTo('paced').find(({ parentId }) => parentId === span.id);
      expect(span.start + deliveryOf(run, route).ttft_ms).toBeGreaterThan(paced.end - 1);
    },
  );

  test('that is buffered gives one warning for its route, with the likely cause', () => {
    expect(run.stderr.match(/^streamscope: .*/gm).toSorted()).toEqual([
      expect.stringMatching(/POST \/collected buffered .* collects the answer/),
      expect.stringMatching(/POST \/compressed buffered .* gzip compression\. Call res\.flush\(\)/),
      expect.stringMatching(/POST \/compressedThenTitle buffered/),
      expect.stringMatching(/POST \/pinged buffered/),
    ]);
  });

  test('has its whole way in the terminal report', () => {
    expect(run.stderr).toMatch(
      /✔ POST \/piped: streamed\n {2}provider's first text at \d.* app held .* user's first text at \d/,
    );
    expect(run.stderr).toMatch(/■ POST \/left: client_left, and providers went on for \d/);
  });
});

test.for([false, true])(
  "a user who left shows how long the provider went on, and what that cost (the app's own span: %s)",
  async (ownInstrumentation) => {
    const run = await runApp(app, { scripts, input: { ownInstrumentation, only: ['left'] } });
    const { outcome, unread_ms: unreadMs } = deliveryOf(run, 'left');
    const [call] = run.callsTo('left');
    const span = run.spans.find(({ id }) => id === call.parentId);
    expect([outcome, call.failed]).toEqual(['client_left', false]);
    expect(unreadMs).toBeGreaterThan(190);
    expect(span.end).toBeLessThan(call.end);
    const unreadUsd = run.sum('gen_ai.delivery.unread_cost', { 'http.route': '/left' });
    expect(unreadUsd).toBe(call.attributes['gen_ai.usage.cost.amount']);
  },
);
