// In a test's app: an Express site that relays LLM streams, and a visitor of it.
const { once } = require('node:events');
const express = require('express');

/** Passes on a chat stream's text as server-sent events. It reads on if the visitor leaves. */
async function relay(stream, response) {
  response.setHeader('content-type', 'text/event-stream');
  for await (const chunk of await stream) {
    const text = chunk.choices[0]?.delta.content;
    if (text) response.write(`data: ${JSON.stringify(text)}\n\n`);
  }
  response.end();
}

module.exports = async function serve(addRoutes) {
  const routes = express();
  addRoutes(routes, relay);
  const server = routes.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const open = (path, signal) => fetch(`http://127.0.0.1:${server.address().port}${path}`, { signal });
  return {
    get: async (path) => (await open(path)).text(),
    async leaveAfterFirstText(path) {
      const leave = new AbortController();
      await (await open(path, leave.signal)).body.getReader().read();
      leave.abort();
    },
    close: () => server.close(),
  };
};
