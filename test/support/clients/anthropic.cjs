module.exports = async ({ load, url, CANARY, messages, module = '@anthropic-ai/sdk', beta, settings }) => {
  const { Anthropic } = await load(module);
  const client = new Anthropic({
    apiKey: CANARY,
    baseURL: url,
    defaultQuery: { key: CANARY },
    maxRetries: 0,
    ...settings,
  });
  const resource = beta ? client.beta.messages : client.messages;
  const request = { system: CANARY, messages, max_tokens: 99 };
  return {
    client,
    stream: (model, signal) => resource.create({ ...request, model, stream: true }, { signal }),
    whole: (model, signal) => resource.create({ ...request, model }, { signal }),
    textOf: (chunk) => chunk.delta?.text,
  };
};
