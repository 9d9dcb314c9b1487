// One variant's process. It makes the calls that its parent asks for. `tools` is from test/support/app-tools.cjs.
const assert = require('node:assert');
const CLIENTS = require('./clients.cjs');
const answerCommands = require('./commands.cjs');
const memoryFetch = require('./memory-fetch.cjs');
const SETUPS = require('./setups.cjs');
const telemetryOf = require('./telemetry.cjs');

module.exports = async function main(tools) {
  const { client: clientName, model, whole, concurrency = 1, overHttp, promptBytes, setups = [] } = tools.input;
  if (promptBytes) tools.messages[0].content = require('../prompt.cjs')(promptBytes);
  const bodies = new Map();
  let body;
  if (!overHttp) globalThis.fetch = memoryFetch(() => body);

  const { streamscope, flush } = telemetryOf(tools);
  const context = { ...tools, streamscope, body: () => body, around: (work) => work(), through: (stream) => stream };
  for (const name of setups) Object.assign(context, await SETUPS[name](context));
  const client = await CLIENTS[clientName](context);

  async function call() {
    if (whole) return client.whole(model);
    let count = 0;
    for await (const _ of context.through(await client.stream(model))) count++;
    assert(count >= body.chunks, `only ${count} of ${body.chunks} chunks were read`);
  }

  let calls = 0;
  await answerCommands({
    keep: (list) => list.forEach((each) => bodies.set(each.chunks, each)),
    callCount: () => calls,

    /** Gives the µs of CPU that all threads use to make the calls and export their telemetry. */
    async round(chunks, count) {
      body = bodies.get(chunks);
      calls += count;
      let left = count;
      const before = process.cpuUsage();
      const lane = async () => {
        while (left-- > 0) await context.around(call);
      };
      await Promise.all(Array.from({ length: concurrency }, lane));
      await flush();
      const { user, system } = process.cpuUsage(before);
      return user + system;
    },

    /** Gives the bytes that each open stream holds once `size` chunks have been read. */
    async hold(chunks, streams, size) {
      body = bodies.get(chunks);
      calls += streams;
      const before = await liveBytes();
      const open = [];
      while (open.length < streams) open.push((await client.stream(model))[Symbol.asyncIterator]());
      for (const stream of open) for (let read = 0; read < size; read++) await stream.next();
      const held = ((await liveBytes()) - before) / streams;
      for (const stream of open) while (!(await stream.next()).done);
      await flush();
      return held;
    },

    /** Gives the ms from the call to each text, by the consumer's own clock. */
    async time() {
      calls++;
      const times = [];
      const start = performance.now();
      for await (const chunk of await client.stream(model)) {
        const at = performance.now();
        if (client.textOf(chunk)) times.push(at - start);
      }
      return times;
    },
  });
};

async function liveBytes() {
  // Array buffers are freed a little after the collection that finds them dead.
  for (let pass = 0; pass < 3; pass++) {
    globalThis.gc();
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}
