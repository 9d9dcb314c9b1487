// `npm run stress`: the real client under default settings, on loopback. Each app is killed after five minutes.
import { expect, test } from 'vitest';
import { closedPort, runApp } from '../support/run-app.ts';

const MIB = 2 ** 20;

/** Counts spans by name as they come, since keeping them would take more memory than the app does. */
async function stress(app, { env, ...options } = {}) {
  let spanCount = 0;
  function collect(request, response, body) {
    if (!request.url.endsWith('/traces')) return false;
    spanCount += body.split('chat model-').length - 1;
    return response.writeHead(200).end();
  }
  const defaults = { STREAMSCOPE_EXIT_TIMEOUT_MS: '', OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/protobuf' };
  const run = await runApp(app, {
    collect,
    nodeArgs: ['--expose-gc'],
    timeout: 300_000,
    env: { ...defaults, ...env },
    ...options,
  });
  console.log(JSON.stringify(run.result));
  return { ...run, spanCount };
}

test('10,000 concurrent streams that end in one burst lose no span', async () => {
  const run = await stress(async ({ connect, read }) => {
    const { stream } = await connect('openai');
    const open = [];
    while (open.length < 10_000)
      open.push(...(await Promise.all(Array.from({ length: 200 }, () => stream('model-a')))));
    // Each has its whole response waiting, so they end as fast as they can be read.
    const last = await Promise.all(
      open.map(async (opened) => {
        const iterator = opened[Symbol.asyncIterator]();
        while (!(await iterator.next()).value.usage);
        return iterator;
      }),
    );
    const from = performance.now();
    await Promise.all(last.map((iterator) => read(iterator)));
    return { endedWithinMs: Math.round(performance.now() - from) };
  });
  expect([run.spanCount, run.sum('gen_ai.stream.ended'), run.sum('gen_ai.stream.active'), run.stderr]).toEqual([
    10_000,
    10_000,
    0,
    '',
  ]);
});

async function mixedEndings({ connect, read, input, sleep, heldBytes, replayingFetch }) {
  const { stream } = await connect('openai', { settings: { fetch: replayingFetch() } });
  const abort = (controller) => read(stream('model-a', controller.signal), () => controller.abort());
  const uses = [
    () => read(stream('model-a')),
    () => read(stream('model-a'), () => true),
    () => abort(new AbortController()),
    () => read(stream('model-cut')),
    () => read(stream('model-refused')),
    () => stream('model-a'),
    async () => (await stream('model-a'))[Symbol.asyncIterator]().next(),
    (count) => read(stream(`model-${count}`)),
  ];
  const sizes = [];
  const heaps = [];
  for (let count = 0; count < input; count += 200) {
    await Promise.all(Array.from({ length: 200 }, (_, index) => uses[index % uses.length](count + index)));
    await new Promise(setImmediate);
    if ((count + 200) % (input / 5) !== 0) continue;
    sizes.push(await heldBytes());
    heaps.push(process.memoryUsage().heapUsed);
  }
  // The last dropped streams can be found only after a check-up. What is dropped at exit is in no metric.
  await sleep(1100).then(heldBytes);
  return { sizes, heaps, rss: process.memoryUsage().rss };
}
const scripts = { 'model-cut': { fault: 'truncate' }, 'model-refused': { status: 400 } };

test('after 100,000 streams with mixed endings and 12,500 model names, the heap is flat and none is open', async () => {
  const run = await stress(mixedEndings, { input: 100_000, scripts });
  const { sizes, heaps } = run.result;
  expect(heaps.at(-1) - heaps[0]).toBeLessThan(3 * MIB);
  // A sent buffer counts as the app's until the sender thread collects it, and 2,000 models make a large export.
  expect(Math.max(...sizes)).toBeLessThan(128 * MIB);
  expect([run.spanCount, run.sum('gen_ai.stream.ended'), run.sum('gen_ai.stream.active')]).toEqual([
    100_000, 100_000, 0,
  ]);
  expect(
    new Set(run.points('gen_ai.stream.ended').map(({ attributes }) => attributes['gen_ai.stream.end_reason'])).size,
  ).toBe(6);
});

test('with the collector down, 300,000 streams keep memory bounded, and each span is accounted for', async () => {
  const run = await stress(mixedEndings, {
    input: 300_000,
    scripts,
    env: { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://127.0.0.1:${await closedPort()}/v1/traces` },
  });
  const { sizes } = run.result;
  // The queue's 64 MiB, as much again of dropped batches that await collection, and the app itself. Unbounded, it would be 300.
  expect(Math.max(...sizes)).toBeLessThan(192 * MIB);
  expect(run.sum('streamscope.spans.dropped')).toBeGreaterThanOrEqual(300_000 - 65_536 - 512);
  expect(run.stderr.match(/cannot send/g)).toHaveLength(1);
  expect(run.stderr).toContain('300000 spans were not delivered');
});

test.for([
  ['by default', {}, 5],
  [
    'with everything captured',
    {
      STREAMSCOPE_CONTENT: 'full',
      STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full',
      STREAMSCOPE_RESPONSE_PREVIEW_MAX_CHARS: '1000',
    },
    12,
  ],
])('a stream of 1,000,000 chunks stays within its bound %s', async ([, env, boundMib]) => {
  const run = await stress(
    async ({ connect, read, heldBytes }) => {
      const frames = Buffer.from('data: {"choices":[{"index":0,"delta":{"content":"word "}}]}\n\n'.repeat(100));
      const endless = async () =>
        new Response(new ReadableStream({ pull: (controller) => controller.enqueue(frames) }));
      const { stream } = await connect('openai', { settings: { fetch: endless } });
      await read(stream('model-warm'), (_, count) => count === 5000);
      const before = await heldBytes();
      let count = 0;
      for await (const _ of await stream('model-long'))
        if (++count === 1_000_000) return { grownBytes: (await heldBytes()) - before };
    },
    { env: { ...env, OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '1' } },
  );
  expect(run.result.grownBytes).toBeLessThan(boundMib * MIB);
  expect(run.spanCount).toBe(2);
});
