// A small OpenAI-compatible server on loopback, so that the examples need no key or network.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const ANSWER =
  'Streams look simple until one stalls at three in the morning and nobody can say whose fault it was or what it cost. ' +
  'The model may have gone quiet, a retry may have eaten the time, your own code may have been busy, ' +
  'or a middleware may have held every word back until the very last one had come.';
const WORDS = ANSWER.split(/(?<= )/);
const USAGE = { prompt_tokens: 24, completion_tokens: WORDS.length, total_tokens: 24 + WORDS.length };

let limitedRequests = 0;
let isCold = true;

/**
 * A prompt that mentions a stall gets one, and one that mentions cancelling never ends.
 * Any path under /down fails slowly, and one under /limited refuses two requests in three.
 */
async function answer(request, response) {
  const { model, messages, stream } = await json(request);
  const send = (status, body, headers) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  const head = { id: `chatcmpl-${Date.now()}`, model };
  const refuse = (status, type, headers) => send(status, { error: { type, message: 'Try again later.' } }, headers);
  await sleep(80);
  if (request.url.includes('/down/')) return sleep(1200).then(() => refuse(503, 'overloaded'));
  if (request.url.includes('/limited/') && ++limitedRequests % 3 !== 0)
    return refuse(429, 'rate_limit_exceeded', { 'retry-after': '1', 'retry-after-ms': '550' });
  if (!stream)
    return send(200, {
      ...head,
      usage: USAGE,
      choices: [{ index: 0, message: { role: 'assistant', content: ANSWER }, finish_reason: 'stop' }],
    });

  const frame = (fields) => response.write(`data: ${JSON.stringify({ ...head, ...fields })}\n\n`);
  const prompt = JSON.stringify(messages);
  const stallsAt = prompt.includes('stall') ? 25 : -1;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  frame({ choices: [{ index: 0, delta: { role: 'assistant' } }] });
  // The first answer is slow to begin, so that it outweighs the app's own warming up.
  await sleep(isCold ? 700 : 100);
  isCold = false;
  for (const [index, content] of WORDS.entries()) {
    await sleep(index === stallsAt ? 900 : 2 + Math.random() * 10);
    if (response.destroyed) return;
    frame({ choices: [{ index: 0, delta: { content } }] });
  }
  if (prompt.includes('cancel')) return;
  frame({ choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] });
  frame({ choices: [], usage: USAGE });
  response.end('data: [DONE]\n\n');
}

export async function startProvider() {
  const server = createServer(answer).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/v1`, close: () => server.close().closeAllConnections() };
}
