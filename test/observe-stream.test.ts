import { beforeAll, expect, test } from 'vitest';
import { runApp } from './support/run-app.ts';

let run;
const attributesOf = (model) => run.callsTo(model).map(({ attributes }) => attributes);

beforeAll(async () => {
  run = await runApp(async ({ load, connect, read, nextTurn, until, withSteadyClock }) => {
    const { observeStream, start } = await load('streamscope');
    const openai = await connect('openai');
    const seen = {};
    async function* from(...chunks) {
      for (const chunk of chunks) yield chunk instanceof Error ? Promise.reject(chunk) : chunk;
    }
    async function* textsOf(stream) {
      for await (const chunk of await stream()) yield openai.textOf(chunk) ?? '';
    }

    seen.plain = await withSteadyClock(() =>
      read(observeStream(from('a', '', 'bc'), { provider: 'own', model: 'plain', taskType: 'demo' })),
    );
    const readChunk = ({ word, tokens }) => ({
      text: word,
      finishReason: tokens && 'stop',
      usage: tokens && { inputTokens: 1000, outputTokens: tokens },
    });
    await read(
      observeStream(from({ word: 'a' }, { tokens: 1000 }), { provider: 'openai', model: 'gpt-4o', read: readChunk }),
    );
    seen.badReader = await read(observeStream(from(null, null), { model: 'bad-reader', read: readChunk }));
    await read(
      observeStream(from({ choices: [{ delta: { content: 'a' } }] }), { model: 'cut', format: 'openai-chat' }),
    );
    seen.failed = await read(observeStream(from('a', new RangeError('no')), { model: 'failed' }));
    observeStream(from('a'), { model: 'unpulled' });

    let pulls = 0;
    const source = new ReadableStream(
      {
        pull: (controller) => void (++pulls === 1 && controller.enqueue('a')),
        cancel: (reason) => void (seen.cancelReason = reason),
      },
      { highWaterMark: 0 },
    );
    const web = observeStream(source, { model: 'web' });
    const reader = web.getReader();
    await nextTurn();
    seen.web = [web.constructor.name, pulls, (await reader.read()).value, await nextTurn().then(() => pulls)];
    const stalled = reader.read();
    await until(() => pulls === 2);
    await reader.cancel('enough');
    await stalled;

    await read(
      observeStream(
        textsOf(() => openai.stream('lazy-client')),
        { model: 'wrapper' },
      ),
    );
    const opened = await openai.stream('truncate');
    await read(
      observeStream(
        textsOf(() => opened),
        { model: 'wrapper' },
      ),
    );
    const { trace } = await load('@opentelemetry/api');
    const anthropic = await connect('anthropic');
    const registry = await connect('registry');
    const { messages } = registry.request;
    const healthySources = {
      frames: () => [from({ choices: [{ delta: { content: 'a' }, finish_reason: 'stop' }] }), 'openai-chat'],
      client: async () => [await openai.stream('a'), 'openai-chat'],
      view: async () => [(await openai.stream('a')).toReadableStream()],
      helper: () => [openai.client.chat.completions.stream({ model: 'a', messages }), 'openai-chat'],
      'eager helper': () => [anthropic.client.messages.stream({ model: 'a', messages, max_tokens: 9 }), 'anthropic'],
      registry: () => [registry.stream('a')],
    };
    for (const [name, make] of Object.entries(healthySources)) {
      await trace.getTracer('app').startActiveSpan(`over ${name}`, async (span) => {
        const [healthy, format] = await make();
        await read(observeStream(healthy, { format }));
        span.end();
      });
    }

    async function* givingUp() {
      const own = new AbortController();
      for await (const chunk of await openai.stream('hang', own.signal)) if (openai.textOf(chunk)) yield own.abort();
      throw new RangeError('too slow');
    }
    await read(observeStream(givingUp(), { taskType: 'gives-up' }));

    let breaking;
    const broken = observeStream(new ReadableStream({ start: (controller) => (breaking = controller).enqueue('a') }), {
      model: 'broken',
    }).getReader();
    await broken.read();
    breaking.error(new RangeError('no'));
    seen.closedWith = await broken.closed.catch((error) => error.name);

    start().disable();
    seen.disabled = await read(observeStream(from('a'), { model: 'disabled' }));
    seen.mistakes = [() => observeStream(Promise.resolve()), () => observeStream(from(), { format: 'sse' })].map(
      (mistake) => {
        try {
          return mistake();
        } catch (error) {
          return error.message;
        }
      },
    );
    return seen;
  });
});

test('an async iterable is an operation with one attempt', () => {
  expect(run.result.plain).toEqual({ chunks: ['a', '', 'bc'] });
  const [call] = run.callsTo('plain');
  const figures = {
    'gen_ai.task_type': 'demo',
    'gen_ai.stream.chunk_count': 3,
    'gen_ai.stream.response_char_count': 3,
    'gen_ai.stream.end_reason': 'finished',
  };
  expect(call.attributes).toMatchObject({ ...figures, 'gen_ai.provider.name': 'own' });
  expect(run.spans.find(({ id }) => id === call.parentId)).toMatchObject({
    name: 'gen_ai.observeStream',
    attributes: figures,
  });
  expect(run.count('gen_ai.client.operation.time_per_output_chunk', { 'gen_ai.request.model': 'plain' })).toBe(1);
});

test("the app's reader supplies usage, and one that throws costs only its figures", () => {
  expect(attributesOf('gpt-4o')).toMatchObject([
    { 'gen_ai.response.finish_reasons': ['stop'], 'gen_ai.usage.cost.amount': expect.closeTo(0.0125, 9) },
  ]);
  expect(run.result.badReader).toEqual({ chunks: [null, null] });
  expect(attributesOf('bad-reader')).toMatchObject([{ 'gen_ai.stream.chunk_count': 2 }]);
  expect(run.stderr.match(/streamscope: .*/g)).toEqual([
    expect.stringContaining('the read option of observeStream failed'),
  ]);
});

test('endings are told apart', () => {
  expect(run.result.failed).toEqual({ chunks: ['a'], error: 'RangeError' });
  const reasons = ['cut', 'failed', 'web', 'unpulled']
    .flatMap(attributesOf)
    .map((attributes) => attributes['gen_ai.stream.end_reason']);
  expect(reasons).toEqual(['truncated', 'provider_error', 'consumer_closed']);
});

test('a ReadableStream stays one, is not read ahead, and can be cancelled while it stalls', () => {
  expect(run.result).toMatchObject({ web: ['ReadableStream', 0, 'a', 1], cancelReason: 'enough' });
});

test('a patched client under it counts once, whether it is called before or inside', () => {
  expect(['wrapper', 'lazy-client', 'truncate'].map((model) => run.callsTo(model).length)).toEqual([0, 1, 1]);
  expect(run.count('gen_ai.client.operation.duration', { 'gen_ai.request.model': 'wrapper' })).toBe(0);
  const { end } = run.callsTo('truncate')[0];
  expect(run.operations.findLast(({ start }) => start < end).attributes['gen_ai.stream.end_reason']).toBe('truncated');
});

test.each(['frames', 'client', 'view', 'helper', 'eager helper', 'registry'])(
  'over a healthy %s, one call is counted and no layer fails',
  (name) => {
    const { traceId } = run.spans.find((span) => span.name === `over ${name}`);
    const inTrace = (spans) => spans.filter((span) => span.traceId === traceId);
    expect(inTrace(run.calls)).toHaveLength(1);
    expect(inTrace(run.spans).filter(({ failed }) => failed)).toEqual([]);
  },
);

test('an error reaches the reader and the span without a read', () => {
  expect(run.result.closedWith).toBe('RangeError');
  expect(attributesOf('broken')).toMatchObject([{ 'error.type': 'RangeError' }]);
});

test('a source that aborts its own call and then throws has failed, and was not cancelled', () => {
  const operation = run.operations.find(({ attributes }) => attributes['gen_ai.task_type'] === 'gives-up');
  expect(operation.attributes['error.type']).toBe('RangeError');
});

test('it measures nothing once the instrumentation is disabled', () => {
  expect([run.result.disabled, attributesOf('disabled')]).toEqual([{ chunks: ['a'] }, []]);
});

test('a wrong argument is named', () => {
  expect(run.result.mistakes).toEqual([
    expect.stringContaining('await a promise'),
    expect.stringContaining('openai-chat'),
  ]);
});

test('frames of which the source passed nothing on are no chunks', async () => {
  const relayed = await runApp(
    async ({ load, connect, read }) => {
      const { observeStream } = await load('streamscope');
      const { stream, textOf } = await connect('http');
      async function* texts(model) {
        for await (const frame of await stream(model)) if (textOf(frame)) yield textOf(frame);
      }
      for (const model of ['silent', 'talking']) await read(observeStream(texts(model), { model }));
    },
    { scripts: { silent: { texts: [] } } },
  );
  const counts = (spans) => spans.map(({ attributes }) => attributes['gen_ai.stream.chunk_count']);
  expect([counts(relayed.calls), counts(relayed.operations)]).toEqual([
    [0, 5],
    [0, 5],
  ]);
});

test('where a source makes several calls, each counts its own frames', async () => {
  const several = await runApp(async ({ load, connect, read }) => {
    const { observeStream } = await load('streamscope');
    const { stream, whole, textOf } = await connect('http');
    async function* texts() {
      let isChecked = false;
      for await (const frame of await stream('answer')) {
        if (!textOf(frame)) continue;
        yield textOf(frame);
        if (!isChecked) await whole('check');
        isChecked = true;
      }
      await read(stream('title'));
    }
    await read(observeStream(texts(), { model: 'answer' }));
  });
  const spans = [...several.callsTo('answer'), ...several.callsTo('title'), ...several.operations];
  expect(spans.map(({ attributes }) => attributes['gen_ai.stream.chunk_count'])).toEqual([8, 8, 5]);
});
