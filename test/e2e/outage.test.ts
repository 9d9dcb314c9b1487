// The Collector's queue is on disk.
import { afterEach, expect, test } from 'vitest';
import { tracesOf } from './support/jaeger.ts';
import { valueOf } from './support/prometheus.ts';
import { compose, eventually, getJson, runService, urlOf } from './support/stack.ts';

const STREAMS = 8;
const CHUNKS = 5000;
const scripts = { long: { texts: Array(CHUNKS).fill('word ') } };

async function app({ connect, read, input }) {
  const { stream } = await connect('registry');
  for (let count = 0; count < input; count++) await read(stream('long'));
}

const collectorIsHealthy = () => eventually(() => getJson(urlOf('HEALTH')));

// The other files need the stack whole, even if a test here fails.
afterEach(async () => {
  await compose('start', 'collector', 'jaeger', 'prometheus');
  await collectorIsHealthy();
});

test.each(['stop', 'kill'])('what is sent while the back ends are down survives a Collector %s', async (ending) => {
  const service = `outage-${ending}`;
  await compose('stop', 'jaeger', 'prometheus');
  await runService(service, app, { scripts, input: STREAMS, env: { STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full' } });
  await compose(ending, 'collector');
  await eventually(async () =>
    expect(await compose('ps', '--quiet', '--status=running', 'collector', 'jaeger', 'prometheus')).toBe(''),
  );
  await compose('start', 'collector');
  await collectorIsHealthy();
  await compose('start', 'jaeger', 'prometheus');

  const { operations } = await tracesOf(service, 2 * STREAMS);
  const chunkEvents = operations.map(({ events }) => events.filter(({ name }) => name === 'gen_ai.stream.chunk'));
  expect(chunkEvents.map(({ length }) => length)).toEqual(Array(STREAMS).fill(CHUNKS));
  const ended = `sum(increase(gen_ai_stream_ended_total{service_name="${service}"}[1h] anchored))`;
  await eventually(async () => expect(await valueOf(ended)).toBe(STREAMS));
});
