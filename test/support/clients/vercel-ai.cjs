module.exports = async ({ load, url, CANARY, messages, module = 'ai' }) => {
  globalThis.AI_SDK_LOG_WARNINGS = false;
  const ai = await load(module);
  const openai = (await load('@ai-sdk/openai')).createOpenAI({ apiKey: CANARY, baseURL: `${url}/v1` });
  const request = (model, more) => ({
    model: typeof model === 'string' ? openai.chat(model) : model,
    instructions: CANARY,
    messages,
    maxRetries: 0,
    onError() {},
    ...more,
  });
  return {
    ai,
    openai,
    request,
    stream: (model, abortSignal) => ai.streamText(request(model, { abortSignal })).fullStream,
    whole: (model, abortSignal) => ai.generateText(request(model, { abortSignal })),
    textOf: (part) => (part.type === 'text-delta' ? part.text : undefined),
  };
};
