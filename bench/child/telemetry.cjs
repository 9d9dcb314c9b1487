/** What this variant has preloaded: `streamscope` if it is ours, and a `flush` that exports all that its SDK holds. */
module.exports = function telemetryOf(tools) {
  const { preload = [] } = tools.input;
  const isOurs = preload.some((name) => name.startsWith('streamscope/'));
  const streamscope = isOurs ? tools.require('streamscope') : undefined;
  async function flush() {
    if (streamscope) await streamscope.drain().then(streamscope.flush);
    else if (preload.length > 0) await require('./stock-sdk.cjs').flush();
  }
  return { streamscope, flush };
};
