const { setImmediate: nextTurn } = require('node:timers/promises');

/** A `fetch` that answers with the body that `current()` gives. Like a socket, it lets the event loop turn before each read. */
module.exports = (current) => async () => {
  const { reads, contentType } = current();
  let next = 0;
  async function pull(controller) {
    await nextTurn();
    controller.enqueue(reads[next++]);
    if (next === reads.length) controller.close();
  }
  return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), { headers: { 'content-type': contentType } });
};
