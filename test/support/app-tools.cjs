// What a test's app is given, in the child process.
const { performance } = require('node:perf_hooks');
const { setImmediate: nextTurn, setTimeout: sleep } = require('node:timers/promises');
const { runInThisContext } = require('node:vm');

const CANARY = 'canary-51c9';

/** Reads a stream to its end, or until `each(chunk, count)` returns true. Gives its chunks and any error's class. */
async function read(stream, each) {
  const chunks = [];
  try {
    for await (const chunk of await stream) {
      chunks.push(chunk);
      if (await each?.(chunk, chunks.length)) break;
    }
    return { chunks };
  } catch (error) {
    return { chunks, error: error.constructor.name };
  }
}

async function until(condition) {
  while (!(await condition())) await sleep(5);
}

/** Collects garbage until `condition` holds. Needs --expose-gc. */
const collectUntil = (condition) => until(() => (globalThis.gc(), condition()));

/** Runs `work(ms, expire)`. A library that is given `ms` as its timeout times out when `expire` is called, and no sooner. */
async function withManualTimeout(work) {
  const ms = 987_654;
  const { setTimeout } = globalThis;
  const { timeout } = AbortSignal;
  const pending = [];
  globalThis.setTimeout = (callback, delay, ...args) => {
    const timer = setTimeout(callback, delay, ...args);
    if (delay === ms) pending.push(() => (clearTimeout(timer), callback(...args)));
    return timer;
  };
  AbortSignal.timeout = (delay) => {
    if (delay !== ms) return timeout.call(AbortSignal, delay);
    const controller = new AbortController();
    pending.push(() => controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError')));
    return controller.signal;
  };
  try {
    return await work(ms, () => pending.splice(0).forEach((fire) => fire()));
  } finally {
    globalThis.setTimeout = setTimeout;
    AbortSignal.timeout = timeout;
  }
}

/**
 * Runs `work(pass)` on a clock that no pause of the process can move, for figures that a pause rightly changes.
 * Each reading takes it on by a tick, and `await pass(ms)` by that much. It never gets ahead of the real clock.
 */
async function withSteadyClock(work) {
  const TICK_MS = 0.01;
  const realNow = performance.now.bind(performance);
  let time = realNow();
  const advance = (ms) => (time = Math.min(time + ms, realNow()));
  performance.now = () => advance(TICK_MS);
  try {
    return await work((ms) => sleep(ms).then(() => void advance(ms)));
  } finally {
    delete performance.now;
  }
}

/** The heap and buffers that survive collection. Needs --expose-gc. */
async function heldBytes() {
  for (let round = 0; round < 4; round++) await sleep(20).then(() => globalThis.gc());
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** A `fetch` that asks the provider once per script and replays the answer, for more calls than there are ports. */
function replayingFetch() {
  const answers = new Map();
  return async (url, init) => {
    const script = JSON.parse(init.body).model.replace(/\d+/, '');
    if (!answers.has(script))
      answers.set(
        script,
        fetch(url, { ...init, signal: null }).then(async (response) => [await response.text(), response]),
      );
    const [body, { status, headers }] = await answers.get(script);
    return new Response(body, { status, headers });
  };
}

module.exports = async function main(load) {
  const { url, controlUrl, input } = JSON.parse(process.argv[3]);
  const messages = [{ role: 'user', content: `say ${CANARY}` }];
  const tools = { load, require, url, input, CANARY, messages, sleep, read, until, heldBytes, replayingFetch };
  Object.assign(tools, { nextTurn, collectUntil, withManualTimeout, withSteadyClock });
  const control = (name) => async (model) =>
    void (await fetch(`${controlUrl}/${name}`, { method: 'POST', body: model }));
  /** Waits until the provider has had a request for a model. */
  tools.requested = control('requested');
  /** Lets a model's `gated` stream go on. */
  tools.release = control('release');
  /** A `load` that takes its modules from a file made by `bundleOf`. */
  tools.loadFrom = (bundle) => async (name) => (await load(bundle)).default[name];
  /** One of the clients in clients/, as `{ stream(model, signal), whole(model, signal), textOf(chunk), client }`. */
  tools.connect = (name, options) => require(`./clients/${name}.cjs`)({ ...tools, ...options });
  const value = await runInThisContext(`(${process.argv[2]})`)(tools);
  console.log(`RESULT ${JSON.stringify({ value })}`);
};
