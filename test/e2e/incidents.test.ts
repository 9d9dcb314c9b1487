// Each incident, staged in a service of its own, meets its own alert's condition and no other's.
// The apps export through an agent and a gateway, which here keep a trace only by the incident's own policy.
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { tracesOf } from './support/jaeger.ts';
import { SERVERS, valueOf } from './support/prometheus.ts';
import { eventually, runService } from './support/stack.ts';
import { startTiers } from './support/tiers.ts';

/** A rule needs three, and a busy machine can cost a stream its sample. */
const AFFECTED = 5;
const NEVER_MS = 3_600_000;
const LONGEST_HANG_MS = 150_000;

const removals = [];
let agent;

beforeAll(async () => {
  const settings = { BASELINE_PERCENT: 0, SLOW_TTFT_MS: NEVER_MS, SLOW_STALL_MS: NEVER_MS, BLOCKED_MS: 5000 };
  agent = await startTiers(settings, (remove) => removals.push(remove));
});
afterAll(() => Promise.all(removals.map((remove) => remove())));

const stage = (service, app, { env, ...options }) =>
  runService(service, app, { input: AFFECTED, ...options, env: { OTEL_EXPORTER_OTLP_ENDPOINT: agent, ...env } });

/** Once all of a service's streams are counted, so that a quiet alert is not one that still lacks its series. */
async function expectAlerts(service, streams, expected) {
  const ended = `sum(gen_ai_stream_ended_total{service_name="${service}"})`;
  await eventually(async () => expect(await valueOf(ended)).toBe(streams));
  for (const server of Object.values(SERVERS)) {
    await eventually(async () => expect(await server.alertsMetBy(service)).toEqual(expected));
  }
}

const only = (labels) => [expect.objectContaining(labels)];
const countsOf = (values) =>
  Object.fromEntries(values.map((value) => [value, values.filter((each) => each === value).length]));
const namesOf = ({ spans }) => countsOf(spans.map(({ name }) => name));

// Each app warms up with one call, since on a busy machine a cold start blocks it. The hang takes a minute, so the others
// take turns beside it.
describe.concurrent('an incident', () => {
  test('a hang', { timeout: 2 * LONGEST_HANG_MS }, async () => {
    async function app({ connect, read, url }) {
      const { stream } = await connect('openai');
      await read(stream('healthy'));
      const stop = new AbortController();
      const reading = read(stream('hang', stop.signal));
      await fetch(`${url}/until-checked`);
      stop.abort();
      await reading;
    }
    const checked = Promise.withResolvers();
    const answer = (request, response) =>
      request.url === '/until-checked' && checked.promise.then(() => response.end());
    const running = stage('hanging', app, {
      answer,
      timeout: 2 * LONGEST_HANG_MS,
      env: { OTEL_METRIC_EXPORT_INTERVAL: '2000' },
    });
    try {
      expect(namesOf(await tracesOf('hanging', 1))).toEqual({ 'gen_ai.stream.stall': 1 });
      const silence = () => valueOf('max(gen_ai_stream_longest_silence_seconds{service_name="hanging"})');
      await vi.waitUntil(async () => (await silence()) > 60, { timeout: LONGEST_HANG_MS, interval: 1000 });
      await expectAlerts('hanging', 1, { LlmStreamsHung: only({ gen_ai_request_model: 'hang' }) });
    } finally {
      checked.resolve();
      await running;
    }

    await expectAlerts('hanging', 2, {});
    expect(namesOf(await tracesOf('hanging', 2))).toEqual({ 'gen_ai.stream.stall': 1, 'chat hang': 1 });
  });

  test('a buffering middleware', async () => {
    async function app({ connect, require, read, input }) {
      const { stream } = await connect('openai');
      await read(stream('healthy'));
      const site = await require('../e2e/support/site.cjs')((routes, relay) => {
        routes.get('/plain', (_, response) => relay(stream('paced'), response));
        routes.get('/zipped', require('compression')(), (_, response) => relay(stream('paced'), response));
      });
      for (const path of ['/plain', '/zipped']) await Promise.all(Array.from({ length: input }, () => site.get(path)));
      site.close();
    }
    // The user waits for longer than the provider's limits, of which the provider passes none.
    await stage('buffering', app, { scripts: { paced: { texts: Array(20).fill('word '), gapMs: 300 } } });

    await expectAlerts('buffering', 1 + 2 * AFFECTED, { LlmResponsesBuffered: only({ http_route: '/zipped' }) });
    expect(namesOf(await tracesOf('buffering', 2 * AFFECTED))).toEqual({
      'GET /zipped': AFFECTED,
      'chat paced': AFFECTED,
    });
  });

  test('a blocked loop', async () => {
    async function app({ connect, read, requested, nextTurn, withManualTimeout, input }) {
      const { stream } = await connect('openai');
      await read(stream('healthy'));
      await withManualTimeout(async (ms, expire) => {
        const stop = new AbortController();
        const signals = {
          starting: () => undefined,
          flowing: () => undefined,
          'times-out': () => AbortSignal.timeout(ms),
          'given-up': () => stop.signal,
        };
        const reading = Object.entries(signals).flatMap(([model, signal]) =>
          Array.from({ length: input }, () => read(stream(model, signal()))),
        );
        await Promise.all(Object.keys(signals).map(requested));
        await nextTurn();
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 7000);
        expire();
        stop.abort();
        await Promise.all(reading);
      });
    }
    // The provider answers while the app cannot hear, so the app feels slow starts, stalls and timeouts.
    const late = { firstMs: 3000 };
    const scripts = {
      starting: late,
      flowing: { texts: ['a', 'b'], gapMs: 3000 },
      'times-out': late,
      'given-up': late,
    };
    await stage('blocked', app, { scripts });

    await expectAlerts('blocked', 1 + 4 * AFFECTED, { LlmProcessBlocked: only({ instance: expect.any(String) }) });
    const { calls } = await tracesOf('blocked', 4 * AFFECTED);
    expect(countsOf(calls.map(({ attributes }) => attributes['gen_ai.stream.bottleneck']))).toEqual({
      event_loop: 4 * AFFECTED,
    });
    expect(countsOf(calls.map(({ attributes }) => attributes['error.type'] ?? 'none'))).toEqual({
      none: 2 * AFFECTED,
      timeout: AFFECTED,
      cancelled: AFFECTED,
    });
  });

  test('a 429 storm', async () => {
    async function app({ connect, read, input }) {
      const { stream } = await connect('openai', { settings: { maxRetries: 2 } });
      await read(stream('unavailable-once'));
      await Promise.all(Array.from({ length: input }, () => read(stream('limited'))));
    }
    // The pause makes each first token slow too.
    const refusal = { status: 429, headers: { 'retry-after-ms': '6000' } };
    const scripts = {
      limited: [...Array.from({ length: AFFECTED }, () => refusal), {}],
      'unavailable-once': [{ status: 503 }, {}],
    };
    await stage('storm', app, { scripts });

    await expectAlerts('storm', 1 + AFFECTED, { LlmRateLimited: only({ gen_ai_request_model: 'limited' }) });
    expect(namesOf(await tracesOf('storm', AFFECTED))).toEqual({ 'chat limited': AFFECTED });
  });
});
