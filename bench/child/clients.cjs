// Each gives `stream(model)` or `whole(model)` or both. `connect` gives the clients of test/support/clients.
const { Readable } = require('node:stream');
const { setImmediate: nextTurn } = require('node:timers/promises');

const same = (name) => (tools) => tools.connect(name);

async function registry({ connect, load, url, settings }, method, options) {
  const { createOpenAIAdapter } = await load('@llm-ports/adapter-openai');
  // Its own old client would not use the global `fetch`.
  const adapter = createOpenAIAdapter({ apiKey: 'key', baseURL: url, fetch });
  const { port, request } = await connect('registry', { adapter, settings });
  let kept;
  const portFor = (model) => (kept ??= port(model));
  return {
    stream: (model) => portFor(model)[method]({ ...request, ...options }),
    whole: (model) => portFor(model).generateText(request),
  };
}

module.exports = {
  // The newest version that the peer patches, from this package.
  'openai-6': ({ connect }) => connect('openai', { load: require }),
  openai: same('openai'),
  responses: same('responses'),
  anthropic: same('anthropic'),
  gemini: same('gemini'),
  async 'openai-helper'({ connect, messages }) {
    const { client } = await connect('openai');
    return { stream: (model) => client.chat.completions.stream({ model, messages }) };
  },
  async embeddings({ connect }) {
    const { client } = await connect('openai');
    return { whole: (model) => client.embeddings.create({ model, input: 'text' }) };
  },
  ai: same('vercel-ai'),
  bedrock({ connect }) {
    async function handle() {
      const { status, headers, body } = await fetch();
      return { response: { statusCode: status, headers: Object.fromEntries(headers), body: Readable.fromWeb(body) } };
    }
    return connect('bedrock', { settings: { requestHandler: { handle } } });
  },
  'registry-text': (tools) => registry(tools, 'streamText'),
  'registry-chat': (tools) => registry(tools, 'streamChat'),
  async 'registry-structured'(tools) {
    const { z } = await tools.load('zod');
    return registry(tools, 'streamStructured', { schema: z.object({ words: z.array(z.string()) }) });
  },
  observeStream({ streamscope, body }) {
    async function* words({ chunks, framesPerRead }) {
      for (let index = 0; index < chunks; index++) {
        if (index % framesPerRead === 0) await nextTurn();
        yield 'word ';
      }
    }
    const observe = streamscope?.observeStream ?? ((source) => source);
    return { stream: (model) => observe(words(body()), { provider: 'openai', model }) };
  },
};
