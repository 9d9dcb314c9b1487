// What docs/scaling.md shows.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { INSTRUMENTS } from '../../src/semconv/instruments.ts';
import { metric } from '../../dashboards/src/promql.ts';
import { ROOT } from '../support/run-app.ts';
import { run } from './support/docker.ts';
import { tracesOf } from './support/jaeger.ts';
import { prometheusApi, valueOf } from './support/prometheus.ts';
import { compose, eventually, getJson, runService } from './support/stack.ts';

/** Runs the stack's Collector image with one of the files in stack/scale, and a queue of its own. */
function runTier(tier, flags, ...command) {
  const mounts = ['--volume', `${join(ROOT, 'stack/scale')}:/scale:ro`, '--volume', '/queue'];
  const config = `--config=/scale/${tier}.yaml`;
  return compose('run', '--no-TTY', ...mounts, '--env', 'QUEUE_DIR=/queue', ...flags, 'collector', ...command, config);
}

async function startTier(tier, env) {
  const settings = Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]);
  const ports = ['--publish', '127.0.0.1::4318', '--publish', '127.0.0.1::13133'];
  const id = await runTier(tier, ['--detach', ...ports, ...settings]);
  onTestFinished(() => run('docker', ['rm', '--force', '--volumes', id]));
  const urlOf = async (port) => `http://${await run('docker', ['port', id, port])}`;
  await eventually(async () => getJson(await urlOf('13133')));
  const name = (await run('docker', ['inspect', '--format', '{{.Name}}', id])).slice(1);
  return { name, otlp: await urlOf('4318') };
}

test.each(['agent', 'gateway'])('the Collector accepts %s.yaml', async (tier) => {
  await expect(runTier(tier, ['--rm'], 'validate')).resolves.toBe('');
});

test('the same validation refuses a bad setting', async () => {
  await expect(runTier('gateway', ['--rm', '--env', 'HOLD=soon'], 'validate')).rejects.toThrow('decision_wait');
});

test('an agent and a gateway keep slow and failed streams whole, and count them all', async () => {
  const gateway = await startTier('gateway', { BASELINE_PERCENT: 0, SLOW_TTFT_MS: 3000, SLOW_STALL_MS: 2000 });
  const agent = await startTier('agent', { GATEWAY_HOST: gateway.name });
  const scripts = { late: { firstMs: 3100 }, stalls: { texts: ['a', 'b'], gapMs: 3500 }, leave: { fault: 'hang' } };
  async function app({ connect, read }) {
    const { stream } = await connect('openai');
    const { port, request } = await connect('registry');
    await read(port('down', 'backup').streamText(request));
    await read(stream('healthy'));
    await read(stream('leave'), () => true);
    await Promise.all(['truncate', 'late', 'stalls'].map((model) => read(stream(model))));
  }
  await runService('sampled', app, { scripts, env: { OTEL_EXPORTER_OTLP_ENDPOINT: agent.otlp } });

  // The spans that must be missing were sent before the last of these.
  const { spans } = await tracesOf('sampled', 6);
  expect(spans.map(({ name }) => name).toSorted()).toEqual([
    'chat backup',
    'chat down',
    'chat late',
    'chat stalls',
    'chat truncate',
    'gen_ai.streamText',
  ]);
  await eventually(async () => expect(await valueOf('sum(gen_ai_stream_ended_total{service_name="sampled"})')).toBe(7));
});

test('a process has the number of series that the page states', async () => {
  const scripts = {
    'gpt-4o': { served: 'gpt-4o', firstMs: 300, gapMs: 100, usage: { input: 9, output: 5, cached: 4 } },
  };
  async function app({ connect, read }) {
    const { stream } = await connect('openai');
    // Several, since a stream that a busy machine reads late gives no first-chunk sample.
    for (let count = 0; count < 4; count++) await read(stream('gpt-4o'));
  }
  await runService('counted', app, { scripts });

  const page = readFileSync(join(ROOT, 'docs/scaling.md'), 'utf8');
  const stated = (row) => Number(new RegExp(`^\\| ${row} +\\|.*?(\\d+) +\\|$`, 'm').exec(page)?.[1]);
  async function stored(pattern) {
    const series = await prometheusApi('series', { 'match[]': `{service_name="counted", __name__=~"${pattern}"}` });
    // A busy machine can make one of the streams consumer-bound, which the page counts apart.
    return new Set(series.map((labels) => JSON.stringify({ ...labels, gen_ai_stream_consumer_bound: undefined }))).size;
  }
  await eventually(async () => expect(await stored('gen_ai_.+')).toBe(stated('Total')));
  const { fallbacks, droppedSpans, retries, rateLimitRemaining, serverDuration } = INSTRUMENTS;
  const others = new Set([fallbacks, droppedSpans, retries, rateLimitRemaining, serverDuration]);
  for (const instrument of Object.values(INSTRUMENTS).filter((each) => !others.has(each))) {
    expect([instrument.name, await stored(`${metric(instrument)}.*`)]).toEqual([
      instrument.name,
      stated(`\`${instrument.name}\``),
    ]);
  }
});
