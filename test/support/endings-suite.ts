// Every ending against a real client, with and without the preload.
import { beforeAll, expect, test } from 'vitest';
import { closedPort, runApp } from './run-app.ts';
import { CANARY } from './wires/sse.ts';

// The key is the model that the app asks for, and so the provider's script.
const ENDINGS = {
  finish: ['complete', 'finished'],
  leave: ['aborted', 'consumer_closed'],
  'throw-in-loop': ['aborted', 'consumer_closed'],
  abort: ['aborted', 'signal'],
  'abort-early': ['aborted', 'signal'],
  drop: ['aborted', 'abandoned'],
  exit: ['aborted', 'shutdown'],
  refuse: ['error', 'provider_error'],
  'error-frame': ['error', 'provider_error'],
  reset: ['error', 'transport_error'],
  unreachable: ['error', 'transport_error'],
  truncate: ['error', 'truncated'],
};
const WITH_OUTPUT = ['finish', 'leave', 'throw-in-loop', 'abort', 'drop', 'exit', 'reset', 'truncate'];
const hang = { fault: 'hang' };
const scripts = {
  leave: hang,
  'throw-in-loop': hang,
  abort: hang,
  drop: hang,
  exit: hang,
  // A client discards what it has not yet read when its connection breaks.
  reset: { fault: 'reset', gated: true },
  'abort-early': { fault: 'silence' },
};

async function app({ connect, load, require, input, read, requested, release, collectUntil, CANARY: secret }) {
  const { file, options, deadUrl, skip } = input;
  const { stream, whole, textOf } = await connect(file, options);
  const events = [];
  if (input.observes) (await load('streamscope')).addSink({ emit: (event) => events.push(event) });
  const seen = {};
  const afterTexts = (count, act) => (chunk) => Boolean(textOf(chunk)) && --count === 0 && act();
  const note = async (name, run) => {
    if (skip.includes(name)) return;
    const { chunks, error } = await run();
    seen[name] = { text: chunks.map(textOf).join(''), chunks: chunks.length, error };
  };
  async function readPartly(name) {
    const iterator = (await stream(name))[Symbol.asyncIterator]();
    while (!textOf((await iterator.next()).value));
    return iterator;
  }

  for (const name of ['finish', 'refuse', 'error-frame', 'truncate']) await note(name, () => read(stream(name)));
  await note('reset', () =>
    read(
      stream('reset'),
      afterTexts(3, () => void release('reset')),
    ),
  );
  await note('unreachable', async () =>
    read((await connect(file, { ...options, url: deadUrl })).stream('unreachable')),
  );
  await note('leave', () =>
    read(
      stream('leave'),
      afterTexts(2, () => true),
    ),
  );
  await note('throw-in-loop', () =>
    read(
      stream('throw-in-loop'),
      afterTexts(2, () => Promise.reject(new RangeError(secret))),
    ),
  );
  // undici holds the controller of a cloned `Request` weakly, so a collection would cut Speakeasy's clients off from the signal.
  const { AbortController } = globalThis;
  const controllers = [];
  globalThis.AbortController = class extends AbortController {
    position = controllers.push(this);
  };
  const late = new AbortController();
  await note('abort', () =>
    read(
      stream('abort', late.signal),
      // The third text is the last to come, so the abort finds the reader waiting.
      afterTexts(3, () => void setImmediate(() => late.abort(new Error(secret)))),
    ),
  );
  const early = new AbortController();
  void requested('abort-early').then(() => early.abort());
  await note('abort-early', () => read(stream('abort-early', early.signal)));
  globalThis.AbortController = AbortController;
  controllers.length = 0;
  seen.whole = typeof (await whole('whole'));
  seen.wholeRefused = await whole('refuse-whole').catch((error) => error.constructor.name);

  if (!skip.includes('drop')) {
    let isCollected = false;
    globalThis.finalizers = new FinalizationRegistry(() => (isCollected = true));
    await readPartly('drop').then((iterator) => globalThis.finalizers.register(iterator));
    const hasEnded = () => {
      const { operation_id } = events.find(({ data }) => data.model_id === 'drop');
      return events.some(
        (event) => event.operation_id === operation_id && event.event_type === 'llm.operation.cancelled',
      );
    };
    await collectUntil(() => isCollected && (!input.observes || hasEnded()));
  }
  globalThis.held = await readPartly('exit');
  process.on('exit', () => require('node:fs').writeSync(1, `RESULT ${JSON.stringify({ value: { seen, events } })}\n`));
  process.exit(0);
}

/** The tests of one row of client-table.ts. */
export function testEndings({
  file,
  options,
  provider,
  hasOperation,
  http2,
  tls,
  except = {},
  readsAs = {},
  hidesUnsentBody,
}) {
  const skip = Object.keys(except);
  const ran = Object.keys(ENDINGS).filter((name) => !skip.includes(name));
  const named = ran.filter((name) => !(hidesUnsentBody && name === 'unreachable'));
  const endings = named.map((name) => [name, ENDINGS[readsAs[name] ?? name]]);
  let run;
  let control;

  beforeAll(async () => {
    const input = { file, options, skip, deadUrl: `http://127.0.0.1:${await closedPort()}` };
    const shared = { scripts: { ...scripts, 'refuse-whole': { status: 400 } }, nodeArgs: ['--expose-gc'], http2, tls };
    [run, control] = await Promise.all([
      runApp(app, { ...shared, input: { ...input, observes: true } }),
      runApp(app, { ...shared, input, preload: [] }),
    ]);
  });

  test('the app and the provider see the same as without the preload', () => {
    expect(run.result.seen).toEqual(control.result.seen);
    expect(run.requests).toEqual(control.requests);
    expect(run.stderr).not.toContain('streamscope');
  });

  test.each(endings)('%s gives one span that ends as %j', (name, [termination, reason]) => {
    const calls = run.callsTo(name);
    expect(calls).toHaveLength(1);
    const operation = run.operations.find(({ id }) => id === calls[0].parentId);
    expect(operation !== undefined).toBe(Boolean(hasOperation));
    for (const span of [calls[0], operation].filter(Boolean)) {
      expect(span.attributes).toMatchObject({
        'gen_ai.stream.termination': termination,
        'gen_ai.stream.end_reason': reason,
      });
      expect(span.failed).toBe(termination !== 'complete');
      expect(span.attributes['error.type'] === 'cancelled').toBe(termination === 'aborted');
      expect(span.statusMessage === 'cancelled').toBe(termination === 'aborted');
      expect(span.attributes['gen_ai.usage.output_tokens']).toBe(termination === 'complete' ? 5 : undefined);
    }
    expect('gen_ai.response.finish_reasons' in calls[0].attributes).toBe(termination === 'complete');
    expect(run.sum('gen_ai.stream.ended', { 'gen_ai.request.model': name, 'gen_ai.stream.end_reason': reason })).toBe(
      1,
    );
    expect(run.count('gen_ai.client.operation.duration', { 'gen_ai.request.model': name })).toBe(1);
  });

  test.each(endings)('%s closes its lifecycle events as %j', (name, [termination]) => {
    const { events } = run.result;
    const { operation_id } = events.find(({ data }) => data.model_id === name);
    const [attempt, operation] = {
      complete: ['completed', 'completed'],
      aborted: ['failed', 'cancelled'],
      error: ['failed', 'failed'],
    }[termination];
    expect(events.filter((event) => event.operation_id === operation_id).map((event) => event.event_type)).toEqual([
      'llm.operation.started',
      'llm.attempt.started',
      `llm.attempt.${attempt}`,
      `llm.operation.${operation}`,
    ]);
  });

  test('a stream has a TTFT if it had output, however it ended', () => {
    const hasTtft = (name) => 'gen_ai.stream.ttft_ms' in run.callsTo(name)[0].attributes;
    expect(WITH_OUTPUT.filter((name) => named.includes(name) && !hasTtft(name))).toEqual([]);
    expect(['refuse', 'unreachable', 'abort-early'].filter((name) => named.includes(name) && hasTtft(name))).toEqual(
      [],
    );
  });

  test.runIf(hidesUnsentBody)('unreachable gives one failed span without a model', () => {
    expect(run.callsTo(undefined)).toMatchObject([{ failed: true, attributes: { 'error.type': 'ECONNREFUSED' } }]);
    expect(run.count('gen_ai.client.operation.duration', { 'error.type': 'ECONNREFUSED' })).toBe(1);
  });

  test.each(['finish', 'whole'])('%s has the ids and usage from the wire', (name) => {
    expect(run.callsTo(name).map(({ attributes }) => attributes)).toMatchObject([
      {
        'gen_ai.provider.name': provider,
        'gen_ai.usage.input_tokens': 7,
        'gen_ai.usage.output_tokens': 5,
        ...(!except.ids && {
          'gen_ai.response.id': 'response-1',
          'gen_ai.response.model': 'served-model',
          'server.address': '127.0.0.1',
        }),
      },
    ]);
    expect(run.sum('gen_ai.client.token.usage', { 'gen_ai.request.model': name })).toBe(12);
  });

  test('a refused call keeps its status, and an unstreamed one has no stream figures', () => {
    const [refused] = run.callsTo('refuse-whole');
    expect(refused).toMatchObject({ failed: true, attributes: { 'http.response.status_code': 400 } });
    const names = [refused, ...run.callsTo('whole')].flatMap(({ attributes }) => Object.keys(attributes));
    expect(names.filter((name) => name.startsWith('gen_ai.stream.'))).toEqual([]);
  });

  test('there are no other spans, and no stream is left open', () => {
    expect(run.spans).toHaveLength((ran.length + 2) * (hasOperation ? 2 : 1));
    expect(run.points('gen_ai.stream.active').map(({ sum }) => sum)).toSatisfy(
      (sums) => sums.length > 0 && sums.every((sum) => sum === 0),
    );
  });

  test('no prompt, output, key, query, abort reason or error text leaves', () => {
    expect(JSON.stringify([run.requests, run.result.seen])).toContain(CANARY);
    expect(JSON.stringify([run.exports, run.result.events, run.stderr])).not.toContain(CANARY);
  });
}
