// What the app calls: a chat provider that sends a chunk only when told to, and a plain JSON service.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { compressing } from '../../test/support/compressing.ts';

export const STOCK = JSON.stringify({ item: 'umbrella', left: 42 });

export async function startProvider({ keepAliveTimeout, encoding }) {
  const streams = new Map();
  const server = createServer({ keepAliveTimeout }, async (request, response) => {
    if (request.url === '/stock') return response.writeHead(200, { 'content-type': 'application/json' }).end(STOCK);
    const { messages } = await json(request);
    streams.get(messages[0].content)(response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  /** Answers `prompt` with `frames`, as far as the first text. Gives a function that sends the next frame. */
  function prepareStream(prompt, { frames, contentType }) {
    let response;
    let sent = 0;
    function sendNext() {
      const frame = frames[sent++];
      if (sent < frames.length) response.write(frame);
      else response.end(frame);
    }
    streams.set(prompt, (opened) => {
      response = encoding ? compressing(opened, encoding) : opened;
      response.writeHead(200, { 'content-type': contentType });
      // The first frame holds only the role, so the app relays nothing for it.
      sendNext();
      sendNext();
    });
    return sendNext;
  }

  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, prepareStream, close: () => server.close().closeAllConnections() };
}
