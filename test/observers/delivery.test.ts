import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { CANARY } from '../support/wires/sse.ts';
import { outline } from './events.ts';

async function app(tools) {
  const { connect, require, read, sleep, until, CANARY: secret } = tools;
  const api = await require('../observers/recorder.cjs')(tools);
  const { record, observe, drain, withInvocation, withNode } = api;
  const { whole, stream } = await connect('openai');
  const ask = () => withNode('ask', async () => void (await read(stream('fine'))));
  const askIn = (invocationId) => withInvocation({ invocationId }, ask);
  const seen = {};
  async function observed(observer, options, body) {
    const stop = observe(observer, options);
    const value = await body();
    await drain();
    stop();
    return value;
  }

  // Every event freezes itself as it is built.
  const { freeze } = Object;
  const BaseEvent = Object.getPrototypeOf(api.NodeEvent);
  let built = 0;
  Object.freeze = (object) => ((built += Number(object instanceof BaseEvent)), freeze(object));
  const countBuilt = async (body) => ((built = 0), await body(), built);
  seen.built = {
    before: await countBuilt(ask),
    forTwo: await countBuilt(() => record(() => record(ask))),
    after: await countBuilt(ask),
    forAnother: await countBuilt(() => record(ask, { invocation: 'another' })),
  };
  Object.freeze = freeze;

  for (const phase of ['started', 'completed']) seen[phase] = await record(ask, { phases: [phase] });
  seen.byId = await record(() => Promise.all([askIn('mine'), askIn('other')]), { invocation: 'mine' });
  seen.current = [];
  await withInvocation({ invocationId: 'mine' }, async () => {
    observe((event) => seen.current.push(event.invocation_id), { invocation: 'current' });
    await Promise.all([ask(), askIn('other')]);
  });
  await askIn('mine');

  const queued = [];
  const stop = observe((event) => queued.push(event.type));
  await whole('fine');
  stop();
  const atReturn = [...queued];
  await whole('fine');
  await drain();
  seen.queued = { atReturn, later: queued };

  let release;
  const gate = new Promise((resolve) => (release = resolve));
  const arrived = [];
  const stalls = (event) => (arrived.push(event.invocation_id), event.invocation_id === 'stuck' && gate);
  seen.stuck = await observed(stalls, {}, async () => {
    const beside = [];
    const stopBeside = observe((event) => beside.push(event));
    await askIn('stuck');
    await askIn('free');
    await until(() => beside.length === 6);
    stopBeside();
    const during = { arrived: [...arrived], report: await drain({ timeout: 1 }) };
    release();
    return { during, report: await drain(), arrived };
  });

  let faults = 0;
  function faulty(event) {
    if (faults++ % 2) return Promise.reject(new Error(secret));
    Reflect.set(event, 'node_name', 'changed');
    throw new Error(secret);
  }
  seen.besideFaulty = await observed(faulty, {}, () => record(ask));
  seen.faults = faults;

  const judges = (event) =>
    event.type === 'llm.completion' && event.node_name !== 'judge' && withNode('judge', () => whole('judge'));
  seen.judged = await observed(judges, {}, () => record(() => askIn('judged'), { phases: [] }));

  const store = new (require('node:async_hooks').AsyncLocalStorage)();
  async function looksAround() {
    await sleep(1);
    seen.inObserver = { store: store.getStore() ?? null, metadata: api.getInvocationMetadata() };
  }
  await observed(looksAround, { phases: ['started'] }, () =>
    store.run('the app’s', () => withNode('sets', () => api.setInvocationMetadata({ late: true }))),
  );

  const misuses = [
    () => observe('log'),
    () => observe(() => {}, { phases: ['ended'] }),
    () => observe(() => {}, { invocation: 'current' }),
    () => drain({ timeout: -1 }),
  ];
  seen.misuses = [];
  for (const misuse of misuses) seen.misuses.push((await record(misuse)).thrown);
  return seen;
}

describe('delivery', () => {
  let run;
  let seen;
  beforeAll(async () => {
    run = await runApp(app);
    seen = run.result;
  });

  test('an event is built only for an observer that wants it, and once for all of them', () => {
    expect(seen.built).toEqual({ before: 0, forTwo: 3, after: 0, forAnother: 0 });
  });

  test('phases filter node events only', () => {
    expect(outline(seen.started)).toEqual(['started ask', 'llm.completion ask']);
    expect(outline(seen.completed)).toEqual(['llm.completion ask', 'completed ask']);
  });

  test('an observer of one invocation gets no other', () => {
    expect(seen.byId.events.map((event) => event.invocation_id)).toEqual(['mine', 'mine', 'mine']);
    expect(seen.current).toEqual(['mine', 'mine', 'mine']);
  });

  test('an event is queued before the call returns and delivered after, and unsubscribing stops later ones', () => {
    expect(seen.queued).toEqual({ atReturn: [], later: ['llm.completion'] });
  });

  test('a stuck observer holds up only its own events of that invocation, and drain reports them', () => {
    expect(seen.stuck).toEqual({
      during: { arrived: ['stuck', 'free', 'free', 'free'], report: { undelivered: 3, shed: 0, timedOut: true } },
      report: { undelivered: 0, shed: 0, timedOut: false },
      arrived: ['stuck', 'free', 'free', 'free', 'stuck', 'stuck'],
    });
  });

  test('an observer that throws harms nobody, keeps getting events, and is logged once', () => {
    expect(seen.besideFaulty.thrown).toBeUndefined();
    expect(seen.besideFaulty.events.map((event) => event.node_name)).toEqual(['ask', 'ask', 'ask']);
    expect(seen.faults).toBe(3);
    expect(run.stderr).toMatch(/^streamscope: an observer failed [^\n]*\n$/);
    expect(run.stderr).not.toContain(CANARY);
  });

  test('an observer can call an LLM, which is a new invocation', () => {
    expect(outline(seen.judged)).toEqual(['llm.completion ask', 'llm.completion judge']);
    expect(seen.judged.events[1].invocation_id).not.toBe('judged');
  });

  test('an observer sees fresh metadata, and none of the app’s async stores', () => {
    expect(seen.inObserver).toEqual({ store: null, metadata: { late: true } });
  });

  test('a misuse throws', () => {
    expect(seen.misuses).toEqual(Array(4).fill('TypeError'));
  });
});

async function exiting({ load, connect, sleep, input }) {
  const { observe } = await load('streamscope');
  const { whole, stream } = await connect('openai');
  const print = (event) => console.log(event.end_reason ?? event.type);
  observe(input.isSlow ? (event) => sleep(30).then(() => print(event)) : print);
  globalThis.unread = await stream('hang');
  await whole('fine');
  process.exit();
}

async function endingNaturally({ load, connect, sleep }) {
  const { observe, observeStream, withNode } = await load('streamscope');
  observe((event) => sleep(30).then(() => console.log(event.end_reason ?? event.phase ?? event.type)));
  await withNode('last', async () => (await connect('openai')).whole('fine'));
  globalThis.halfRead = observeStream(ReadableStream.from(['a', 'b']).values());
  await globalThis.halfRead.next();
}

describe('at exit', () => {
  test('a natural exit waits for a slow observer, and tells it of an abandoned stream', async () => {
    const { stdout, stderr } = await runApp(endingNaturally);
    expect(stdout.replace('RESULT {}\n', '')).toBe('started\nllm.completion\ncompleted\nabandoned\n');
    expect(stderr).toBe('');
  });

  test('process.exit() still serves a synchronous observer', async () => {
    const { stdout, stderr } = await runApp(exiting, { input: {} });
    expect(stdout).toBe('llm.completion\nshutdown\n');
    expect(stderr).toBe('');
  });

  test('process.exit() warns of what an asynchronous observer has not finished', async () => {
    const { stderr } = await runApp(exiting, { input: { isSlow: true } });
    expect(stderr).toMatch(/^streamscope: [^\n]* not finished with 2 of their events[^\n]*\n$/);
  });
});

async function flooding({ load, require, input }) {
  const { observe, drain, observeStream, withInvocation, withNode } = await load('streamscope');
  const { setImmediate: nextTurn } = require('node:timers/promises');
  const tally = (counts) => (event) => void (counts[event.type] = (counts[event.type] ?? 0) + 1);
  const [stuck, healthy] = [{}, {}];
  let release;
  const gate = new Promise((resolve) => (release = resolve));
  const stalls = (event) => (tally(stuck)(event), gate);
  observe(tally(healthy), { tokens: true });
  if (!input.observerEach) observe(stalls, { tokens: true });
  async function* words() {
    for (let word = 0; word < input.tokens; word++) yield 'word ';
  }

  for (let invocation = 0; invocation < input.invocations; invocation++) {
    await withInvocation(async () => {
      if (input.observerEach) observe(stalls, { tokens: true, invocation: 'current' });
      if (input.tokens) for await (const word of observeStream(words())) void word;
      for (let node = 0; node < input.nodes; node++) withNode('step', () => {});
    });
    if (input.invocations < 1000 || invocation % 1000 === 0) await nextTurn();
  }
  await nextTurn();
  const report = await drain({ timeout: 0 });
  release();
  return { report, final: await drain({ timeout: 40_000 }), stuck, healthy };
}

describe('under a stuck observer', () => {
  const flood = (input) => runApp(flooding, { input, preload: [] });
  const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

  test.each([false, true])('tokens are shed, counted and warned of (one observer each: %s)', async (observerEach) => {
    // The later invocations' other events fit only if tokens that are already queued make way.
    const { result, stderr } = await flood({ invocations: 100, tokens: 1000, nodes: 400, observerEach });
    const { report, final, stuck, healthy } = result;
    expect(healthy).toEqual({ 'llm.token': 100_000, 'llm.completion': 100, node: 80_000 });
    expect(report.undelivered).toBeLessThanOrEqual(100_000 + 100);
    expect(stuck).toEqual({ ...healthy, 'llm.token': 100_000 - report.shed });
    expect(final).toEqual({ undelivered: 0, shed: report.shed, timedOut: false });
    expect(stderr).toMatch(/^streamscope: [^\n]*token events are being shed[^\n]*\n$/);
  });

  test.each([
    { invocations: 100, nodes: 600, limit: 100_100 },
    { invocations: 55_000, nodes: 1, limit: 100_000 },
  ])('other events are shed only to stay bounded ($invocations invocations)', async ({ invocations, nodes, limit }) => {
    const { result, stderr } = await flood({ invocations, nodes, tokens: 0 });
    expect(result.healthy).toEqual({ node: invocations * nodes * 2 });
    expect(result.report.undelivered).toBeLessThanOrEqual(limit);
    expect(total(result.stuck) + result.final.shed).toBe(total(result.healthy));
    expect(stderr).toMatch(/^streamscope: [^\n]*events other than tokens are being shed[^\n]*\n$/);
  });
});
