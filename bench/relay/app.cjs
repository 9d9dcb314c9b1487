// The measured app, written as a user would write it. It knows nothing of telemetry or of the benchmark.
const { createServer } = require('node:http');
const { json } = require('node:stream/consumers');
const { OpenAI } = require('openai');

/** `context` is more messages for each prompt. With `serveWith`, a framework relays the texts. */
module.exports = function createApp({ upstream, model, context = [], serveWith }) {
  const openai = new OpenAI({ apiKey: 'key', baseURL: `${upstream}/v1`, maxRetries: 0 });

  const ask = (prompt) =>
    openai.chat.completions.create({
      model,
      messages: [{ role: 'user', content: prompt }, ...context],
      stream: true,
      stream_options: { include_usage: true },
    });

  async function* texts(prompt) {
    for await (const { choices } of await ask(prompt)) if (choices[0]?.delta.content) yield choices[0].delta.content;
  }

  async function chat(request, response) {
    const stream = await ask((await json(request)).prompt);
    response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
    for await (const chunk of stream) {
      const text = chunk.choices[0]?.delta.content;
      if (text) response.write(`data: ${JSON.stringify({ text })}\n\n`);
    }
    response.end();
  }

  async function stock(response) {
    const item = await (await fetch(`${upstream}/stock`)).json();
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(item));
  }

  if (serveWith) return serveWith(texts);
  return createServer((request, response) => (request.url === '/chat' ? chat(request, response) : stock(response)));
};
