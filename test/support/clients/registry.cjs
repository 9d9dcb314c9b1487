const ADAPTERS = {
  openai: async ({ load, url, CANARY }) =>
    (await load('@llm-ports/adapter-openai')).createOpenAIAdapter({
      apiKey: CANARY,
      baseURL: `${url}/v1`,
      maxRetries: 0,
    }),
  anthropic: async ({ load, url, CANARY }) =>
    (await load('@llm-ports/adapter-anthropic')).createAnthropicAdapter({ apiKey: CANARY, baseURL: url }),
  google: async ({ load, url, CANARY }) =>
    (await load('@llm-ports/adapter-google')).createGoogleAdapter({ apiKey: CANARY, httpOptions: { baseUrl: url } }),
  async vercel({ load, url, CANARY }) {
    const openai = (await load('ai-sdk-openai-v1')).createOpenAI({ apiKey: CANARY, baseURL: `${url}/v1` });
    const models = new Proxy({}, { get: (_, model) => openai.chat(model) });
    return (await load('@llm-ports/adapter-vercel')).createVercelAdapter({ models });
  },
};

/** A Registry whose chain is the given models, each under an alias of its own name. `adapter` is a name or an adapter. */
module.exports = async (tools) => {
  const { load, messages, adapter = 'openai', settings, method = 'streamText' } = tools;
  const { Registry } = await load('@llm-ports/core');
  const adapters = { main: typeof adapter === 'string' ? await ADAPTERS[adapter](tools) : adapter };
  const unlimited = { kind: 'unlimited' };
  const registryOf = (...models) => {
    const providers = Object.fromEntries(
      models.map((modelId) => [
        modelId,
        { alias: modelId, adapter: 'main', modelId, budgetLimit: unlimited, costLimit: unlimited },
      ]),
    );
    return new Registry({ config: { providers, taskRoutes: { briefing: models } }, adapters, ...settings });
  };
  const port = (...models) => registryOf(...models).getPort();
  const request = { taskType: 'briefing', messages };
  return {
    registryOf,
    request,
    port,
    stream: (model, signal) => port(model)[method]({ ...request, signal }),
    whole: (model, signal) => port(model).generateText({ ...request, signal }),
    textOf: (chunk) => (typeof chunk === 'string' ? chunk : chunk.text),
  };
};
