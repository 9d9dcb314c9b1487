/**
 * Any major version of `ai`, over `openaiModule` or else over the AI Gateway at `gatewayPath`.
 * It always gets a model object, since `ai` sends a model's bare name to the real gateway.
 */
module.exports = async ({ load, url, CANARY, messages, module, openaiModule, gatewayPath }) => {
  globalThis.AI_SDK_LOG_WARNINGS = false;
  const ai = await load(module);
  const modelOf = openaiModule
    ? (await load(openaiModule)).createOpenAI({ apiKey: CANARY, baseURL: `${url}/v1` }).chat
    : ai.createGateway({ apiKey: CANARY, baseURL: url + gatewayPath });
  const settings = { system: CANARY, messages, maxRetries: 0, onError() {} };
  return {
    ai,
    stream: (model, abortSignal) => ai.streamText({ ...settings, model: modelOf(model), abortSignal }).fullStream,
    whole: (model, abortSignal) => ai.generateText({ ...settings, model: modelOf(model), abortSignal }),
    textOf: (part) => (part.type === 'text-delta' ? (part.text ?? part.textDelta) : undefined),
  };
};
