// A small OpenAI-compatible server on loopback, so that the examples need no key or network.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const ANSWER =
  'Streams look simple until one stalls at three in the morning and nobody can say whose fault it was or what it cost.';
const WORDS = ANSWER.split(/(?<= )/);
const USAGE = { prompt_tokens: 24, completion_tokens: WORDS.length, total_tokens: 24 + WORDS.length };

/** A prompt that mentions a stall gets one, one that mentions a cancellation never ends, and any path under /down fails. */
async function answer(request, response) {
  const { model, messages, stream } = await json(request);
  const send = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  const head = { id: `chatcmpl-${Date.now()}`, model };
  await sleep(120);
  if (request.url.includes('/down/')) return send(503, { error: { type: 'overloaded', message: 'Try again later.' } });
  if (!stream)
    return send(200, {
      ...head,
      usage: USAGE,
      choices: [{ index: 0, message: { role: 'assistant', content: ANSWER }, finish_reason: 'stop' }],
    });

  const frame = (fields) => response.write(`data: ${JSON.stringify({ ...head, ...fields })}\n\n`);
  const prompt = JSON.stringify(messages);
  const stallsAt = prompt.includes('stall') ? 12 : -1;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  frame({ choices: [{ index: 0, delta: { role: 'assistant' } }] });
  await sleep(150);
  for (const [index, content] of WORDS.entries()) {
    await sleep(index === stallsAt ? 900 : 6 + Math.random() * 20);
    if (response.destroyed) return;
    frame({ choices: [{ index: 0, delta: { content } }] });
  }
  if (prompt.includes('cancellation')) return;
  frame({ choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] });
  frame({ choices: [], usage: USAGE });
  response.end('data: [DONE]\n\n');
}

export async function startProvider() {
  const server = createServer(answer).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/v1`, close: () => server.close().closeAllConnections() };
}
