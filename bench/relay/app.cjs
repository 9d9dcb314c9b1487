// The measured app, written as a user would write it. It knows nothing of telemetry or of the benchmark.
const { createServer } = require('node:http');
const { json } = require('node:stream/consumers');
const { OpenAI } = require('openai');

module.exports = function createApp({ upstream, model }) {
  const openai = new OpenAI({ apiKey: 'key', baseURL: `${upstream}/v1`, maxRetries: 0 });

  async function chat(request, response) {
    const { prompt } = await json(request);
    const stream = await openai.chat.completions.create({
      model,
      messages: [{ role: 'user', content: prompt }],
      stream: true,
      stream_options: { include_usage: true },
    });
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

  return createServer((request, response) => (request.url === '/chat' ? chat(request, response) : stock(response)));
};
