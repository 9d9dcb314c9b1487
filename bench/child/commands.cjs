// Answers the parent's commands, one at a time, until it disconnects. Every process can also be told to profile itself.
const { on } = require('node:events');

let profiler;
const PROFILING = {
  async startProfile() {
    profiler = new (require('node:inspector/promises').Session)();
    profiler.connect();
    await profiler.post('Profiler.enable');
    await profiler.post('Profiler.setSamplingInterval', { interval: 100 });
    await profiler.post('Profiler.start');
  },
  stopProfile: async () => (await profiler.post('Profiler.stop')).profile,
};

module.exports = async function answerCommands(own) {
  const commands = { ...PROFILING, ...own };
  for await (const [[name, ...args]] of on(process, 'message', { close: ['disconnect'] }))
    process.send({ answer: await commands[name](...args) });
};
