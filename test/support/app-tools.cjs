// What a test's app is given, in the child process.
const { setTimeout: sleep } = require('node:timers/promises');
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
  const { url, input } = JSON.parse(process.argv[3]);
  const messages = [{ role: 'user', content: `say ${CANARY}` }];
  const tools = { load, require, url, input, CANARY, messages, sleep, read, until, heldBytes, replayingFetch };
  /** One of the clients in clients/, as `{ stream(model, signal), whole(model, signal), textOf(chunk), client }`. */
  tools.connect = (name, options) => require(`./clients/${name}.cjs`)({ ...tools, ...options });
  const value = await runInThisContext(`(${process.argv[2]})`)(tools);
  console.log(`RESULT ${JSON.stringify({ value })}`);
};
