// What docs/scaling.md shows.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { INSTRUMENTS } from '../../src/semconv/instruments.ts';
import { metric } from '../../dashboards/src/promql.ts';
import { ROOT } from '../support/run-app.ts';
import { tracesOf } from './support/jaeger.ts';
import { prometheusApi, valueOf } from './support/prometheus.ts';
import { eventually, runService } from './support/stack.ts';
import { runTier, startTiers } from './support/tiers.ts';

test.each(['agent', 'gateway'])('the Collector accepts %s.yaml', async (tier) => {
  await expect(runTier(tier, ['--rm'], 'validate')).resolves.toBe('');
});

test('the same validation refuses a bad setting', async () => {
  await expect(runTier('gateway', ['--rm', '--env', 'HOLD=soon'], 'validate')).rejects.toThrow('decision_wait');
});

test('an agent and a gateway keep slow and failed streams whole, and count them all', async () => {
  const limits = { SLOW_TTFT_MS: 3000, SLOW_STALL_MS: 2000, BLOCKED_MS: 60_000 };
  const agent = await startTiers({ BASELINE_PERCENT: 0, ...limits }, onTestFinished);
  const scripts = { late: { firstMs: 3100 }, stalls: { texts: ['a', 'b'], gapMs: 3500 }, leave: { fault: 'hang' } };
  async function app({ connect, read, require, sleep }) {
    const { stream } = await connect('openai');
    const { port, request } = await connect('registry');
    await read(port('down', 'backup').streamText(request));
    await read(stream('healthy'));
    await read(stream('leave'), () => true);
    const site = await require('../e2e/support/site.cjs')((routes, relay) =>
      routes.get('/dawdles', (_, response) => sleep(3100).then(() => relay(stream('prompt'), response))),
    );
    await Promise.all([site.get('/dawdles'), ...['truncate', 'late', 'stalls'].map((model) => read(stream(model)))]);
    site.close();
  }
  await runService('sampled', app, { scripts, env: { OTEL_EXPORTER_OTLP_ENDPOINT: agent } });

  // The spans that must be missing were sent before the last of these.
  const { spans } = await tracesOf('sampled', 8);
  expect(spans.map(({ name }) => name).toSorted()).toEqual([
    'GET /dawdles',
    'chat backup',
    'chat down',
    'chat late',
    'chat prompt',
    'chat stalls',
    'chat truncate',
    'gen_ai.streamText',
  ]);
  await eventually(async () => expect(await valueOf('sum(gen_ai_stream_ended_total{service_name="sampled"})')).toBe(8));
});

test('a process has the number of series that the page states', async () => {
  const scripts = {
    'gpt-4o': { served: 'gpt-4o', firstMs: 300, gapMs: 300, usage: { input: 9, output: 5, cached: 4 } },
  };
  async function app({ connect, require }) {
    const { stream } = await connect('openai');
    const site = await require('../e2e/support/site.cjs')((routes, relay) =>
      routes.get('/chat', (_, response) => relay(stream('gpt-4o'), response)),
    );
    // Several, since a stream that a busy machine reads late gives no first-chunk sample.
    for (let count = 0; count < 4; count++) await site.get('/chat');
    site.close();
  }
  await runService('counted', app, { scripts });

  const page = readFileSync(join(ROOT, 'docs/scaling.md'), 'utf8');
  const stated = (row) => Number(new RegExp(`^\\| ${row} +\\|.*?(\\d+) +\\|$`, 'm').exec(page)?.[1]);
  async function stored(pattern) {
    const series = await prometheusApi('series', { 'match[]': `{service_name="counted", __name__=~"${pattern}"}` });
    // A busy machine can vary these between the streams, which the page counts apart.
    const varying = {
      gen_ai_stream_consumer_bound: undefined,
      gen_ai_stream_bottleneck: undefined,
      gen_ai_delivery_outcome: undefined,
    };
    return new Set(series.map((labels) => JSON.stringify({ ...labels, ...varying }))).size;
  }
  await eventually(async () =>
    expect(await stored('(gen_ai_delivery|http_server)_.+')).toBe(stated('Total for a route')),
  );
  await eventually(async () => expect(await stored('gen_ai_(client|stream)_.+')).toBe(stated('Total')));
  const { fallbacks, droppedSpans, retries, rateLimitRemaining, unreadCost } = INSTRUMENTS;
  const others = new Set([fallbacks, droppedSpans, retries, rateLimitRemaining, unreadCost]);
  for (const instrument of Object.values(INSTRUMENTS).filter((each) => !others.has(each))) {
    expect([instrument.name, await stored(`${metric(instrument)}.*`)]).toEqual([
      instrument.name,
      stated(`\`${instrument.name}\``),
    ]);
  }
});
