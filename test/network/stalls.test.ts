// A hung stream shows while it hangs.
import { beforeAll, expect, test } from 'vitest';
import { decodeOtlp } from '../support/otlp.ts';
import { runApp } from '../support/run-app.ts';
import { outcomes } from './support.ts';

const MODELS = ['patched', 'socket', 'ai', 'in-memory'];
const STALL_AFTER_MS = 300;
const stallsOf = ({ stalls }, model) => stalls.filter(({ attributes }) => attributes['gen_ai.request.model'] === model);
let run;

async function app({ connect, load, read, release, until, sleep, url, input }) {
  const { observeStream, flush } = await load('streamscope');
  /** Waits until what the collector has of each model meets `condition`, and gives that. */
  async function collected(condition) {
    let state;
    await until(async () => {
      await sleep(50).then(flush);
      state = await (await fetch(`${url}/collected`)).json();
      return state.every(condition);
    });
    return state;
  }
  let resume;
  async function* inMemory() {
    yield* ['a', 'b', 'c'];
    await new Promise((resolve) => (resume = resolve));
    yield 'd';
  }
  const clients = { patched: await connect('openai'), socket: await connect('http'), ai: await connect('vercel-ai') };
  const reading = Object.entries(clients).map(([model, { stream }]) => read(stream(model)));
  reading.push(read(observeStream(inMemory(), { model: 'in-memory' })));

  const hung = await collected(({ stalls, silenceMs }) => stalls > 0 && silenceMs > input);
  await collected(({ silenceMs }, index) => silenceMs > hung[index].silenceMs);
  await Promise.all([...Object.keys(clients).map(release), until(() => resume).then(() => resume()), ...reading]);
  await collected(({ silenceMs }) => silenceMs === 0);
  return hung;
}

beforeAll(async () => {
  const bodies = [];
  function answer({ url }, response) {
    if (url !== '/collected') return false;
    const sent = decodeOtlp(bodies);
    const stateOf = (model) => ({
      stalls: stallsOf(sent, model).length,
      calls: sent.callsTo(model).length,
      silenceMs: 1000 * sent.sum('gen_ai.stream.longest_silence', { 'gen_ai.request.model': model }),
    });
    return response.end(JSON.stringify(MODELS.map(stateOf)));
  }
  run = await runApp(app, {
    scripts: Object.fromEntries(MODELS.map((model) => [model, { gated: true }])),
    collect: (_request, _response, body) => void bodies.push(body),
    answer,
    env: { STREAMSCOPE_STALL_AFTER_MS: String(STALL_AFTER_MS) },
    input: STALL_AFTER_MS,
  });
});

test.each(MODELS)('a silence of the %s stream is exported once, before its call', (model) => {
  expect(run.result[MODELS.indexOf(model)].calls).toBe(0);
  expect(outcomes(run, model)).toEqual([expect.stringMatching(/^finished/)]);
  const stalls = stallsOf(run, model);
  expect(new Set(stalls.map(({ parentId }) => parentId))).toEqual(new Set([run.callsTo(model)[0].id]));
  // A busy machine may add silences of its own. Two spans of the same silence would overlap.
  const repeats = stalls.slice(1).filter(({ start }, index) => start < (stalls[index].start + stalls[index].end) / 2);
  expect(repeats).toEqual([]);
});

test('a stall span is no operation', () => {
  expect(run.operations.map(({ id }) => id).toSorted()).toEqual(
    ['ai', 'in-memory'].map((model) => run.callsTo(model)[0].parentId).toSorted(),
  );
});

test('the gauge is back at 0 for each of them', () => {
  expect(MODELS.map((model) => run.sum('gen_ai.stream.longest_silence', { 'gen_ai.request.model': model }))).toEqual([
    0, 0, 0, 0,
  ]);
});
