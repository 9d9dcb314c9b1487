// One call counts once where no async context ties its layers together.
import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { outcomes, STREAMED, WHOLE } from './support.ts';

describe('observeStream over a client that no patch sees', () => {
  const MANY = 8;
  let run;

  async function app({ connect, load, read, release, sleep, until, input }) {
    const { observeStream, addSink } = await load('streamscope');
    const { stream, post, textOf } = await connect('http');
    let completed = 0;
    addSink({ emit: ({ event_type }) => event_type === 'llm.operation.completed' && completed++ });
    const observe = (name, source, options) => read(observeStream(source, { taskType: name, ...options }));
    const format = 'openai-chat';
    async function* lazily(model) {
      yield* await stream(model);
    }
    async function* texts(source) {
      for await (const chunk of source) if (textOf(chunk)) yield textOf(chunk);
    }
    async function* inMemory(...chunks) {
      yield* chunks;
    }

    await observe('lazy', lazily('lazy'), { format });
    await observe('lazy-texts', texts(lazily('lazy-texts')));
    await observe('before', await stream('before'), { format, model: 'before' });
    await observe('before-texts', texts(await stream('before-texts')));
    await observe('bytes', await post({ model: 'bytes', stream: true }));
    await observe('frames', await stream('frames'));
    const aliased = observe('aliased', texts(await stream('aliased')), { model: 'smart' });
    await Promise.all([release('aliased'), aliased]);
    const lateBytes = await post({ model: 'late-bytes', stream: true });
    await sleep(1200);
    await observe('late-bytes', lateBytes, { model: 'late-bytes' });
    const count = completed;
    const finished = await stream('finished');
    await until(() => completed > count);
    await observe('finished', finished, { format });

    const names = Array.from({ length: input }, (_, index) => `many-${index}`);
    const sources = await Promise.all(names.map((name) => stream(name)));
    await Promise.all(names.map((name, index) => observe(name, texts(sources[index]))));

    // One stream that the app reads itself is open, and another has just ended.
    const open = read(await stream('open'));
    await read(stream('ended'));
    await observe('unrelated', inMemory('from ', 'a cache'), { model: 'unrelated' });
    await observe('nameless', inMemory('from ', 'a cache'));
    await observe('objects', inMemory({ row: 1 }, { row: 2 }), { model: 'objects' });
    await observe('empty', inMemory(), { model: 'empty' });
    await observe('nameless-objects', inMemory({ row: 1 }, { row: 2 }));
    await observe('nameless-empty', inMemory());
    await read(stream('same-start'));
    await observe('other-model', inMemory('The', ' end'), { model: 'other-model' });
    await Promise.all([release('open'), open]);
  }

  beforeAll(async () => {
    const many = Array.from({ length: MANY }, (_, index) => [
      `many-${index}`,
      { texts: [`word${index}`, '.'], usage: { input: 100 + index, output: 5 } },
    ]);
    run = await runApp(app, {
      scripts: {
        open: { gated: true },
        aliased: { gated: true },
        'same-start': { texts: ['The', ' start'] },
        ...Object.fromEntries(many),
      },
      input: MANY,
    });
  });

  const operationOf = (name) => run.operations.find(({ attributes }) => attributes['gen_ai.task_type'] === name);

  test.each(['lazy', 'lazy-texts', 'before', 'before-texts', 'bytes', 'frames', 'aliased', 'late-bytes', 'finished'])(
    'a stream that is %s counts once',
    (name) => {
      expect(outcomes(run, name)).toEqual(STREAMED);
      expect(operationOf(name)).toMatchObject({ failed: false, attributes: { 'gen_ai.usage.output_tokens': 5 } });
    },
  );

  test('each of many streams at once finds its own request', () => {
    const indexes = [...Array(MANY).keys()];
    expect(indexes.map((index) => operationOf(`many-${index}`).attributes['gen_ai.usage.input_tokens'])).toEqual(
      indexes.map((index) => 100 + index),
    );
  });

  test.each(['unrelated', 'nameless', 'objects', 'empty', 'nameless-objects', 'nameless-empty', 'other-model'])(
    'the in-memory stream "%s" is not taken for a request',
    (name) => {
      const { id, attributes } = operationOf(name);
      expect([
        run.calls.filter(({ parentId }) => parentId === id).length,
        attributes['gen_ai.usage.output_tokens'],
      ]).toEqual([1, undefined]);
    },
  );

  test('there are no other calls', () => {
    expect([run.calls.length, run.count('gen_ai.client.operation.duration')]).toEqual([
      run.requests.length + 7,
      run.requests.length + 7,
    ]);
  });
});

test("a patched client's `fetch` that runs from a queue counts once", async () => {
  const run = await runApp(
    async ({ connect, read, require }) => {
      const outside = require('node:async_hooks').AsyncLocalStorage.snapshot();
      let last = Promise.resolve();
      // Each request starts in the context of the one before it, as it does behind Bottleneck.
      const waiting = [];
      const chained = (...args) =>
        new Promise((resolve) => {
          const start = () => resolve(fetch(...args).finally(() => (waiting.shift(), waiting[0]?.())));
          if (waiting.push(start) === 1) start();
        });
      const detached = (...args) => outside(() => (last = last.then(() => fetch(...args))));
      for (const [name, fetch] of Object.entries({ detached, chained })) {
        const { stream, whole } = await connect('openai', { settings: { fetch, maxRetries: 1 } });
        await Promise.all([
          read(stream(name)),
          read(stream(name)),
          whole(`${name}-whole`),
          ...[1, 2].map(() => read(stream(`${name}-retried`))),
        ]);
      }
    },
    { scripts: Object.fromEntries(['detached', 'chained'].map((name) => [`${name}-retried`, [{ status: 429 }, {}]])) },
  );
  for (const name of ['detached', 'chained']) {
    expect(['', '-whole', '-retried'].map((kind) => outcomes(run, name + kind))).toEqual([
      [...STREAMED, ...STREAMED],
      WHOLE,
      [...STREAMED, ...STREAMED],
    ]);
    expect(run.callsTo(name).map(({ attributes }) => 'gen_ai.stream.headers_ms' in attributes)).toEqual([true, true]);
  }
  expect(run.spans).toHaveLength(10);
});

test("a background response's usage counts once, however often it is retrieved", async () => {
  const polls = new Map();
  function answer({ method, url }, response, body) {
    const id = method === 'POST' ? JSON.parse(body).model : /responses\/([^?]+)/.exec(url)[1];
    const count = (polls.get(id) ?? 0) + 1;
    polls.set(id, count);
    const state =
      count > 2 || id === 'foreign'
        ? { status: 'completed', usage: { input_tokens: 7, output_tokens: 5 } }
        : { status: 'queued', usage: null };
    return response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ id, object: 'response', model: id, background: true, output: [], ...state }));
  }
  const run = await runApp(
    async ({ connect, url }) => {
      const { responses } = (await connect('openai')).client;
      const request = { input: 'a', background: true };
      await responses.create({ ...request, model: 'patched' });
      await (
        await fetch(`${url}/v1/responses`, { method: 'POST', body: JSON.stringify({ ...request, model: 'fetch' }) })
      ).json();
      const poll = () => [
        responses.retrieve('patched'),
        fetch(`${url}/v1/responses/fetch`).then((response) => response.json()),
      ];
      // Another process began this one, and may have counted it.
      await responses.retrieve('foreign');
      await Promise.all(poll());
      await Promise.all([...poll(), ...poll()]);
      await Promise.all(poll());
    },
    { answer },
  );
  for (const model of ['patched', 'fetch']) {
    expect(outcomes(run, model)).toEqual(['whole undefined', ...WHOLE]);
    expect(run.sum('gen_ai.client.token.usage', { 'gen_ai.request.model': model })).toBe(12);
  }
  expect(run.spans).toHaveLength(4);
});
