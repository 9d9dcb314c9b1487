module.exports = async ({ load, url, CANARY, messages, module = 'openai', settings }) => {
  const { OpenAI } = await load(module);
  const client = new OpenAI({
    apiKey: CANARY,
    baseURL: `${url}/v1`,
    defaultQuery: { key: CANARY },
    maxRetries: 0,
    ...settings,
  });
  return {
    client,
    stream: (model, signal) => client.chat.completions.create({ model, messages, stream: true }, { signal }),
    whole: (model, signal) => client.chat.completions.create({ model, messages }, { signal }),
    textOf: (chunk) => chunk.choices?.[0]?.delta.content,
  };
};
