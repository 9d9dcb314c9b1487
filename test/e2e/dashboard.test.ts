// Every query and link of the committed dashboards, against several processes of one service and one of another.
import { assert, beforeAll, describe, expect, test } from 'vitest';
import { DASHBOARDS, interpolate, legendOf } from './support/grafana.ts';
import { followSearch, tracesOf } from './support/jaeger.ts';
import { prometheusApi, seriesAt, SERVERS, valueOf } from './support/prometheus.ts';
import { eventually, runService, urlOf } from './support/stack.ts';

const SERVICE = 'chat & search';
const SITE = 'site';
const MINUTE_MS = 60_000;
const { panels, variables } = DASHBOARDS.anchored;

// Each delay lies in a wide bucket, with room for a busy machine: a sample can be late, or short by a local delay.
const paced = (firstMs) => ({ firstMs, gapMs: 1750, texts: ['a', 'b'], usage: { input: 100, output: 2, cached: 25 } });
const times = (count, value) => Array(count).fill(value);
const hang = { fault: 'hang' };

/** Streams of the model `paced`, through a Registry and apart, so that one pause of the machine costs few samples. */
async function pacedApp({ connect, read, sleep, input }) {
  const { stream } = await connect('registry');
  await read(stream('warm-up'));
  await Promise.all(Array.from({ length: input }, (_, index) => sleep(index * 60).then(() => read(stream('paced')))));
}

async function troubledApp({ connect, read, sleep }) {
  const { stream, whole } = await connect('openai');
  const { port, request } = await connect('registry');
  await read(port('down', 'backup').streamText(request));
  await whole('refuse').catch(() => {});
  for (const model of ['reset', 'truncate', 'truncate']) await read(stream(model));
  await read(stream('leave'), (_, count) => count === 3);
  const stop = new AbortController();
  await read(stream('abort', stop.signal), (_, count) => void (count === 3 && stop.abort()));
  await Promise.all([read(stream('stalls')), read(stream('slow-reader'), () => sleep(30))]);
  await read(stream('exit'), (_, count) => count === 3 && process.exit(0));
}

async function killedApp({ connect, load }) {
  const { stream } = await connect('openai');
  globalThis.held = [await stream('open'), await stream('open')];
  await (await load('streamscope')).flush();
  process.kill(process.pid, 'SIGKILL');
}

async function spanLosingApp({ connect, load }) {
  await (await connect('openai')).whole('whole');
  await (await load('streamscope')).flush();
}

/** For the panels that say whose fault it is. It is killed while a stream hangs. */
async function siteApp({ connect, require, load, read, requested, sleep }) {
  const { stream } = await connect('openai', { settings: { maxRetries: 1 } });
  const left = Promise.withResolvers();
  const site = await require('../e2e/support/site.cjs')((routes, relay) => {
    routes.get('/plain', (_, response) => relay(stream('steady'), response));
    routes.get('/zipped', require('compression')(), (_, response) => relay(stream('steady'), response));
    routes.get('/left', (_, response) => relay(stream('steady'), response).then(left.resolve));
  });
  await read(stream('limited'));
  const blocked = read(stream('blocked'));
  await requested('blocked');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);
  await blocked;
  globalThis.held = read(stream('hang'));
  await Promise.all([site.get('/plain'), site.get('/zipped'), site.leaveAfterFirstText('/left'), left.promise]);
  await sleep(1000);
  await (await load('streamscope')).flush();
  process.kill(process.pid, 'SIGKILL');
}

const within = (low, high) => expect.toSatisfy((value) => value > low && value <= high, `in (${low}, ${high}]`);
const near = (value) => expect.closeTo(value, 9);
const including = (series) => expect.objectContaining(series);
const STREAMS = 52;
const PACED_USD = (40 * (75 * 10 + 25 + 2 * 20)) / 1e6;
const PLAIN_USD = (7 * 10 + 5 * 20) / 1e6;

/** For each panel that is tried on the site, its series by their names in the legend. */
const EXPECTED_OF_SITE = {
  "The user's wait and the provider's, p95": { User: within(3, 10), Provider: within(0, 3) },
  Bottlenecks: { provider: 3, retries: 1, event_loop: 1 },
  'Buffered routes': { '/plain': 0, '/zipped': 1 },
  'Text held back, p95': including({ '/plain': within(0, 2.5), '/zipped': within(2.5, 10) }),
  'Local delay, p95': { 'site-1': within(2.5, 10) },
  'Spend after users left': { '/left': near(PLAIN_USD) },
  'Streams hanging now': including({ hang: within(2, 60) }),
  Retries: { 'limited 429': 1 },
  'Rate-limit headroom': { 'limited requests': 0.25 },
};

/** The same for every panel. */
const EXPECTED = {
  ...EXPECTED_OF_SITE,
  Streams: { value: STREAMS },
  'First token, p95': { value: within(3, 7.5) },
  Failed: { value: near(4 / STREAMS) },
  Cancelled: { value: near(3 / STREAMS) },
  Cost: { value: near(PACED_USD + 6 * PLAIN_USD) },
  'Spans dropped': { value: 1 },
  // One process has 24 streams at 2.3 s. The other has 14 at 3.5 s and two at about 6 s. Neither alone gives these.
  'Time to first token, p50': including({ 'paced briefing': within(2, 3) }),
  'Time to first token, p95': including({ 'paced briefing': within(3, 7.5) }),
  'Time to first token, p99': including({ 'paced briefing': within(5, 7.5) }),
  'Streams with no output': including({ down: 1, paced: 0, truncate: 0, leave: 0 }),
  'Gaps between chunks': expect.toSatisfy((upTo) => upTo['2.5'] - upTo['1'] === 40 && upTo['10'] - upTo['5'] === 1),
  'Longest stall, p95': including({ paced: within(1, 2.5), stalls: within(5, 10) }),
  'Stalled streams': including({ stalls: 1, paced: 0 }),
  'Consumer-bound streams': including({ 'slow-reader': 1, paced: within(-1, 0.5), down: 0 }),
  'Finished streams': { finished: 45 },
  'Errors by reason': { provider_error: 1, transport_error: 1, truncated: 2 },
  'Cancellations by reason': { consumer_closed: 1, signal: 1, shutdown: 1 },
  'Open streams': including({ open: 2, exit: 0, paced: 0 }),
  'Failed calls': {
    'openai down InternalServerError': 1,
    'openai refuse BadRequestError': 1,
    'openai reset TypeError': 1,
    'openai truncate truncated': 2,
  },
  Fallbacks: { 'openai down InternalServerError': 1 },
  Tokens: including({ 'paced input': 4000, 'paced output': 80, 'whole input': 7 }),
  'Cache hit rate': { paced: 0.25 },
  'Cost by model and task': including({ 'paced briefing': near(PACED_USD), stalls: near(PLAIN_USD) }),
};

/** For each panel with a link, a series to click, and how many traces Jaeger must then show, 20 at most. */
const CLICKS = {
  Bottlenecks: ['retries', 1],
  'Buffered routes': ['/zipped', 1],
  'Text held back, p95': ['/zipped', 1],
  'Local delay, p95': ['site-1', 1],
  'Spend after users left': ['/left', 1],
  'Streams hanging now': ['hang', 1],
  Retries: ['limited 429', 1],
  Streams: ['value', 20],
  Failed: ['value', 4],
  Cancelled: ['value', 3],
  'Time to first token, p50': ['paced briefing', 20],
  'Time to first token, p95': ['paced briefing', 20],
  'Time to first token, p99': ['paced briefing', 20],
  'Streams with no output': ['down', 1],
  'Longest stall, p95': ['truncate', 2],
  'Stalled streams': ['stalls', 1],
  'Consumer-bound streams': ['slow-reader', 1],
  'Finished streams': ['finished', 20],
  'Errors by reason': ['truncated', 2],
  'Cancellations by reason': ['signal', 1],
  'Failed calls': ['openai refuse BadRequestError', 1],
  Fallbacks: ['openai down InternalServerError', 1],
  Tokens: ['backup input', 1],
  'Cache hit rate': ['paced', 20],
  'Cost by model and task': ['backup briefing', 1],
};

let chosen;
let endedAt;

const chosenFor = (title) => (title in EXPECTED_OF_SITE ? { ...chosen, service: SITE } : chosen);
const targetOf = (title, dialect) => DASHBOARDS[dialect].panels.find((panel) => panel.title === title).targets[0];

async function seriesOf(title, { at = endedAt, dialect = 'anchored', ...choices } = {}) {
  const target = targetOf(title, dialect);
  const series = await SERVERS[dialect].query(interpolate(target.expr, { ...chosenFor(title), ...choices }), at);
  return series.map((each) => Object.assign(each, { name: legendOf(target, each.labels) }));
}

const shown = async (title, choices) =>
  Object.fromEntries((await seriesOf(title, choices)).map(({ name, value }) => [name, value]));

beforeAll(async () => {
  const startedAt = Date.now();
  const env = {
    OTEL_RESOURCE_ATTRIBUTES: 'service.namespace=shop',
    // Several exports from each process, as from a server.
    OTEL_METRIC_EXPORT_INTERVAL: '2000',
    STREAMSCOPE_PRICES: JSON.stringify({ 'served-model': { inputPer1M: 10, cacheReadPer1M: 1, outputPer1M: 20 } }),
  };
  const start = (app, options) => runService(SERVICE, app, { ...options, env: { ...env, ...options.env } });
  const troubles = {
    stalls: { texts: ['a', 'b'], gapMs: 7500 },
    'slow-reader': { texts: times(20, 'a') },
    leave: hang,
    abort: hang,
    exit: hang,
  };
  const headroom = { 'x-ratelimit-limit-requests': '100', 'x-ratelimit-remaining-requests': '25' };
  const siteScripts = {
    steady: { texts: times(14, 'word '), gapMs: 300 },
    limited: [{ status: 429, headers: { 'retry-after-ms': '2000' } }, { headers: headroom }],
    blocked: { firstMs: 1500 },
  };
  const siteEnv = {
    ...env,
    OTEL_RESOURCE_ATTRIBUTES: 'service.instance.id=site-1',
    STREAMSCOPE_STALL_AFTER_MS: '2500',
  };
  await Promise.all([
    runService(SITE, siteApp, { scripts: siteScripts, env: siteEnv, mayFail: true }),
    start(troubledApp, { scripts: troubles }),
    start(spanLosingApp, { env: { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${urlOf('OTLP_HTTP')}/wrong-path` } }),
  ]);
  await Promise.all([
    start(pacedApp, { input: 24, scripts: { paced: paced(2300) } }),
    start(pacedApp, { input: 16, scripts: { paced: [paced(5600), paced(6400), paced(3500)] } }),
  ]);
  await start(killedApp, { scripts: { open: hang }, mayFail: true });

  // The Collector delivers metrics in order, so these are the last to arrive.
  await eventually(async () => assert.equal(await valueOf('gen_ai_stream_active{gen_ai_request_model="open"}'), 2));
  // The streams, 43 operations and one unstreamed call.
  await tracesOf(SERVICE, STREAMS + 44);
  // Five calls, three requests and the stall.
  await tracesOf(SITE, 9);
  endedAt = Date.now();
  chosen = {
    service: SERVICE,
    model: variables.model.allValue,
    task: variables.task.allValue,
    jaeger: urlOf('JAEGER'),
    __from: startedAt,
    __to: endedAt,
    __range: '1h',
    __interval: '10m',
    __rate_interval: '10m',
  };
});

test('every panel, and every link, has an expectation', () => {
  const titles = (some) => some.map(({ title }) => title);
  expect(titles(panels)).toEqual(Object.keys(EXPECTED));
  expect(panels.filter(({ targets }) => targets.length !== 1)).toEqual([]);
  expect(titles(panels.filter(({ fieldConfig }) => fieldConfig?.defaults.links))).toEqual(Object.keys(CLICKS));
});

describe.each(Object.keys(DASHBOARDS))('the %s dashboard', (dialect) => {
  test.each(Object.keys(EXPECTED))('"%s" shows what the apps did', async (title) => {
    expect(await shown(title, { dialect })).toEqual(EXPECTED[title]);
  });

  test('the bars of a graph add up to the total', async () => {
    const { result } = await SERVERS[dialect].api('query_range', {
      query: interpolate(targetOf('Finished streams', dialect).expr, { ...chosen, __interval: '3s' }),
      start: chosen.__from / 1000,
      end: (endedAt + MINUTE_MS) / 1000,
      step: '3s',
    });
    expect(result[0].values.reduce((sum, [, value]) => sum + Number(value), 0)).toBe(45);
  });
});

test.each(Object.entries(CLICKS))('a click on "%s" finds its traces', async (title, [name, count]) => {
  const [{ url }] = panels.find((panel) => panel.title === title).fieldConfig.defaults.links;
  const { labels } = (await seriesOf(title)).find((series) => series.name === name);
  const clicked = Object.entries(labels).map(([label, value]) => [`__field.labels.${label}`, value]);
  expect(await followSearch(interpolate(url, { ...chosenFor(title), ...Object.fromEntries(clicked) }))).toHaveLength(
    count,
  );
});

test('each process has its own instance', async () => {
  const series = await seriesAt(
    'sum by (instance) (gen_ai_stream_ended_total{gen_ai_request_model="paced", job=~"shop/.+"})',
  );
  expect(series.map(({ value }) => value).toSorted()).toEqual([16, 24]);
});

test("a killed process's streams stop counting as open, while Prometheus still has their series", async () => {
  const at = endedAt + 2 * MINUTE_MS;
  expect(await seriesAt('gen_ai_stream_active{gen_ai_request_model="open"}', at)).toMatchObject([{ value: 2 }]);
  expect(await shown('Open streams', { at })).toEqual({});
});

describe('the variables', () => {
  test.each([
    ['service', [SERVICE]],
    ['model', ['paced', 'whole', 'down']],
    ['task', ['briefing']],
  ])('%s offers %j', async (name, values) => {
    const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(interpolate(variables[name].query, chosen));
    expect(await prometheusApi(`label/${label}/values`, { 'match[]': selector })).toEqual(
      expect.arrayContaining(values),
    );
  });

  test('narrow the panels', async () => {
    expect(await shown('Streams', { model: '(paced|truncate)' })).toEqual({ value: 42 });
    expect(await shown('Streams', { task: 'briefing' })).toEqual({ value: 44 });
    expect(await shown('Failed', { model: 'paced' })).toEqual({ value: 0 });
    expect(await shown('Spans dropped', { service: 'another' })).toEqual({ value: 0 });
  });
});
