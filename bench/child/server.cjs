// One variant's server process. Its parent sends the requests, and asks afterwards what they cost.
const { once } = require('node:events');
const answerCommands = require('./commands.cjs');
const SETUPS = require('./setups.cjs');
const telemetryOf = require('./telemetry.cjs');

module.exports = async function serve(tools) {
  const { appFile, model, keepAliveTimeout, framework, promptBytes, setups = [] } = tools.input;
  const { flush } = telemetryOf(tools);
  for (const name of setups) await SETUPS[name](tools);
  const context = promptBytes && [{ role: 'user', content: require('../prompt.cjs')(promptBytes) }];
  const serveWith =
    framework && ((texts) => tools.require('./servers.cjs').SERVERS[framework]((name) => import(name), texts));
  const server = await require(appFile)({ upstream: tools.url, model, context, serveWith });
  server.keepAliveTimeout = keepAliveTimeout;
  await once(server.listen(0, '127.0.0.1'), 'listening');

  let counted = 0;
  await answerCommands({
    port: () => server.address().port,

    /** Gives the µs of CPU of all threads. Each round starts where the last ended, so work put off is counted too. */
    async endRound() {
      await flush();
      const { user, system } = process.cpuUsage();
      const before = counted;
      counted = user + system;
      return counted - before;
    },
  });
  server.close().closeAllConnections();
};
