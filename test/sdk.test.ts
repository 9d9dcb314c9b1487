// Standard settings keep their standard meaning, and ours name their mistakes.
import { describe, expect, test } from 'vitest';
import { closedPort, runApp, runNode } from './support/run-app.ts';
import { CANARY } from './support/wires/sse.ts';

const oneStream = async ({ connect, read }) => (await read((await connect('openai')).stream('a'))).chunks.length;

describe.concurrent('standard variables', () => {
  test('name the resource, which never holds command-line arguments', async () => {
    const run = await runApp(oneStream, {
      input: CANARY,
      env: { OTEL_SERVICE_NAME: 'shop', OTEL_RESOURCE_ATTRIBUTES: 'team=search', OTEL_NODE_RESOURCE_DETECTORS: 'all' },
    });
    expect(run.calls[0].resource).toMatchObject({
      'service.name': 'shop',
      team: 'search',
      'process.pid': expect.any(Number),
      'service.instance.id': expect.any(String),
    });
    expect(JSON.stringify(run.exports)).not.toContain(CANARY);
  });

  test('set the protocol, headers and compression', async () => {
    const env = {
      OTEL_EXPORTER_OTLP_PROTOCOL: '',
      OTEL_EXPORTER_OTLP_HEADERS: '"x-team=a%20b"',
      OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
    };
    const { exports } = await runApp(oneStream, { env });
    const expected = { 'content-type': 'application/x-protobuf', 'content-encoding': 'gzip', 'x-team': 'a b' };
    expect(['metrics', 'traces'].map((signal) => exports.find(({ url }) => url.endsWith(signal)))).toMatchObject([
      { url: '/otlp/v1/metrics', headers: expected, body: expect.stringContaining('gen_ai.stream.ended') },
      { url: '/otlp/v1/traces', headers: expected, body: expect.stringContaining('chat a') },
    ]);
  });

  test('OTEL_SDK_DISABLED turns everything off', async () => {
    const run = await runApp(oneStream, { env: { OTEL_SDK_DISABLED: ' True ', STREAMSCOPE_REPORT: 'terminal' } });
    expect([run.result, run.exports, run.stderr]).toEqual([8, [], '']);
  });

  test('an unsampled call still has its metrics', async () => {
    const run = await runApp(oneStream, { env: { OTEL_TRACES_SAMPLER: 'always_off' } });
    expect([run.spans, run.sum('gen_ai.client.token.usage')]).toEqual([[], 12]);
    expect(run.sum('gen_ai.stream.ended')).toBe(1);
  });

  test('choose other exporters', async () => {
    const port = await closedPort();
    const run = await runApp(
      async ({ connect, read, input }) => {
        await read((await connect('openai')).stream('a'));
        return (await fetch(`http://127.0.0.1:${input}/metrics`)).text();
      },
      {
        input: port,
        env: {
          OTEL_TRACES_EXPORTER: 'console',
          OTEL_METRICS_EXPORTER: 'prometheus',
          OTEL_EXPORTER_PROMETHEUS_HOST: '127.0.0.1',
          OTEL_EXPORTER_PROMETHEUS_PORT: port,
        },
      },
    );
    expect(run.stdout).toContain("name: 'chat a'");
    expect(run.result).toMatch(/^gen_ai_stream_ended_total\{.*\} 1$/m);
    expect(run.exports).toEqual([]);
  });

  test('a scrape of our Prometheus endpoint has no span, and does not make a script a server', async () => {
    const port = await closedPort();
    const run = await runApp(
      async ({ connect, read, input }) => {
        await read((await connect('openai')).stream('a'));
        await (await fetch(`http://127.0.0.1:${input}/metrics`)).text();
        return process.listenerCount('SIGTERM');
      },
      {
        input: port,
        env: {
          OTEL_METRICS_EXPORTER: 'prometheus',
          OTEL_EXPORTER_PROMETHEUS_HOST: '127.0.0.1',
          OTEL_EXPORTER_PROMETHEUS_PORT: port,
        },
      },
    );
    expect([run.result, run.spans.map(({ name }) => name)]).toEqual([0, ['chat a']]);
  });

  test('work with the quotes and padding of an env file, which the app still sees', async () => {
    const env = {
      OTEL_SERVICE_NAME: '"shop"\r',
      OTEL_RESOURCE_ATTRIBUTES: "'team=search,tier=web'",
      OTEL_TRACES_SAMPLER: '"parentbased_traceidratio"',
      OTEL_TRACES_SAMPLER_ARG: '"0"',
      OTEL_PROPAGATORS: '"b3,baggage"',
      OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: '"3"',
      OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT: '"2"',
    };
    const run = await runApp(
      async ({ require, input }) => {
        const { logs, propagation, trace, ROOT_CONTEXT } = require('@opentelemetry/api');
        const attributes = { text: 'abcdef' };
        const parent = propagation.extract(ROOT_CONTEXT, { b3: `${'a'.repeat(32)}-${'b'.repeat(16)}-1` });
        trace.getTracer('app').startSpan('sampled', { attributes }, parent).end();
        trace.getTracer('app').startSpan('unsampled').end();
        logs.getLogger('app').emit({ attributes });
        return Object.fromEntries(input.map((name) => [name, process.env[name]]));
      },
      { env, input: Object.keys(env) },
    );
    expect(run.spans).toMatchObject([
      {
        name: 'sampled',
        attributes: { text: 'abc' },
        resource: { 'service.name': 'shop', team: 'search', tier: 'web' },
      },
    ]);
    expect(run.exports.find(({ url }) => url.endsWith('logs')).body).toContain('"ab"');
    expect(run.result).toEqual(env);
  });

  test('delta temporality gives each sample once, and keeps open streams cumulative', async () => {
    const run = await runApp(
      async ({ load, connect, read }) => {
        const { flush } = await load('streamscope');
        const { stream } = await connect('openai');
        await read(stream('a')).then(flush);
        await read(stream('a')).then(() => read(stream('a')));
      },
      { env: { OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: 'delta' } },
    );
    const exported = (name) =>
      run.metrics.filter((metric) => metric.name === name).map((metric) => metric.histogram ?? metric.sum);
    const [first, second] = exported('gen_ai.client.operation.duration').map(({ dataPoints }) => dataPoints[0]);
    expect(
      exported('gen_ai.client.operation.duration').map(({ aggregationTemporality, dataPoints }) => [
        aggregationTemporality,
        dataPoints[0].count,
      ]),
    ).toEqual([
      [1, 1],
      [1, 2],
    ]);
    expect([second.startTimeUnixNano, second.bucketCounts.reduce((a, b) => a + b)]).toEqual([first.timeUnixNano, 2]);
    expect(exported('gen_ai.stream.active')[0].aggregationTemporality).toBe(2);
  });
});

test('a bad variable gives one warning and the safe default, and the same mistake in start() throws', async () => {
  const run = await runApp(
    async ({ load, connect, read }) => {
      const { start } = await load('streamscope');
      await read((await connect('openai')).stream('a'));
      return [{ content: 'everything' }, { contents: 'full' }].map((options) => {
        try {
          return start(options);
        } catch (error) {
          return error.message;
        }
      });
    },
    { env: { STREAMSCOPE_CONTENT: 'everything', STREAMSCOPE_STREAM_CHUNK_CAPTURE: ' FULL\r' } },
  );
  expect(run.stderr).toBe('streamscope: STREAMSCOPE_CONTENT is ignored: the choices are none, redacted, full.\n');
  expect(run.result).toEqual([
    expect.stringContaining('"content": the choices are none, redacted, full'),
    expect.stringContaining('unknown option "contents"'),
  ]);
  expect(run.calls[0].events.filter(({ name }) => name === 'gen_ai.stream.chunk')).toHaveLength(8);
  expect(JSON.stringify(run.exports)).not.toContain(CANARY);
});

describe.concurrent('under load', () => {
  test('10,000 streams that end together lose no span, and leave none open', async () => {
    const run = await runApp(async ({ load, read }) => {
      const { observeStream } = await load('streamscope');
      const gate = new Promise((resolve) => setImmediate(resolve));
      async function* source() {
        yield await gate.then(() => 'a');
      }
      await Promise.all(Array.from({ length: 10_000 }, () => read(observeStream(source(), { model: 'a' }))));
    });
    expect([
      run.calls.length,
      run.operations.length,
      run.sum('gen_ai.stream.ended'),
      run.sum('gen_ai.stream.active'),
    ]).toEqual([10_000, 10_000, 10_000, 0]);
  });

  test('model names and task types without end give a bounded number of series, and lose no sample', async () => {
    const run = await runApp(
      async ({ load, read }) => {
        const { observeStream } = await load('streamscope');
        for (let name = 0; name < 5000; name++)
          await read(observeStream(ReadableStream.from(['a']), { model: `m${name}`, taskType: `t${name}` }));
      },
      { env: { OTEL_TRACES_EXPORTER: 'none', OTEL_METRIC_EXPORT_INTERVAL: '600000' } },
    );
    expect([
      run.points('gen_ai.client.operation.duration').length,
      run.count('gen_ai.client.operation.duration'),
    ]).toEqual([2001, 5000]);
    expect(run.stderr.match(/_OTHER/g)).toHaveLength(2);
  });

  test('large spans are split over requests that any collector takes', async () => {
    const run = await runApp(async ({ load }) => {
      const tracer = (await load('@opentelemetry/api')).trace.getTracer('app');
      for (let span = 0; span < 100; span++)
        tracer.startSpan('large', { attributes: { text: 'x'.repeat(100_000) } }).end();
    });
    expect(run.spans).toHaveLength(100);
    expect(Math.max(...run.exports.map(({ bytes }) => bytes))).toBeLessThan(4 * 2 ** 20);
  });
});

describe('the terminal report', () => {
  test('shows outside text as text', async () => {
    const model = 'evil\u001b[2J\n\u202emodel';
    const run = await runApp(
      async ({ connect, read, input }) => void (await read((await connect('openai')).stream(input))),
      { input: model, env: { STREAMSCOPE_REPORT: 'terminal' } },
    );
    expect(run.stderr.split(String.raw`evil\u001b[2J\u000a\u202emodel`)).toHaveLength(3);
    expect(run.stderr.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(run.stderr).not.toContain(CANARY);
  });

  test('is what npm start shows, for eight kinds of stream', async () => {
    const env = { STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full' };
    const run = await runNode(() => ['examples/start.mjs'], { env });
    expect(run.exit).toBe(0);
    expect(
      run.stderr
        .match(/^. streamText · .*/gm)
        .map((line) => line.replace('streamText · ', '').replace(' · gpt-4o-mini', '')),
    ).toEqual([
      '✔ healthy: finished',
      '✔ stall: finished',
      '✔ fallback: finished',
      '■ cancel: signal',
      '✔ slow-consumer: finished',
      '✔ buffered: finished',
      '✔ blocked: finished',
      '✔ retry: finished',
    ]);
    expect(run.stderr).toMatch(/fallback preferred → main[^]*^gpt-4o-mini +7 +1 +0 .* 168 +413 +≥\$/m);
    expect(run.operations).toHaveLength(8);

    // A pause of the machine rightly changes a verdict, so these are the causes, which no pause can undo.
    const served = (task) => run.spans.find(({ name }) => name === `POST /${task}`);
    const operation = (task) => run.operations.find(({ parentId }) => parentId === served(task).id);
    const eventOf = ({ events }, name) => events.findLast((event) => event.name === name);
    expect(served('healthy').attributes['gen_ai.delivery.outcome']).toBe('streamed');
    expect(served('cancel').attributes['gen_ai.delivery.outcome']).toBe('client_left');
    expect(run.calls.at(-1).attributes['http.request.resend_count']).toBe(2);
    const blocks = eventOf(served('blocked'), 'gen_ai.stream.blocks').attributes['streamscope.series.sizes'];
    expect(Math.max(...blocks)).toBeGreaterThan(1000);
    const writes = eventOf(served('buffered'), 'gen_ai.delivery.writes');
    expect(writes.time + writes.attributes['streamscope.series.offsets_ms'][0]).toBeGreaterThan(
      eventOf(operation('buffered'), 'gen_ai.stream.chunk').time,
    );
  });

  test('follows OPENAI_BASE_URL', async () => {
    const run = await runNode((url) => [
      '-e',
      `process.env.OPENAI_BASE_URL = '${url}/v1'; import('./examples/start.mjs')`,
    ]);
    expect([run.exit, run.requests.length]).toEqual([0, 7]);
  });
});
