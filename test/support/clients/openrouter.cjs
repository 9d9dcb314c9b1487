module.exports = async ({ load, url, CANARY, messages, settings }) => {
  const { OpenRouter } = await load('@openrouter/sdk');
  const retryConfig = { strategy: 'none' };
  const client = new OpenRouter({ apiKey: CANARY, serverURL: `${url}/api/v1`, retryConfig, ...settings });
  const send = (stream) => (model, signal) =>
    client.chat.send({ chatRequest: { model, messages, stream } }, { signal });
  return { client, stream: send(true), whole: send(false), textOf: (chunk) => chunk.choices[0]?.delta.content };
};
