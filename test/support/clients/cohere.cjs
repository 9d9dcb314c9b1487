module.exports = async ({ load, url, CANARY, messages, settings }) => {
  const { CohereClientV2 } = await load('cohere-ai');
  const client = new CohereClientV2({ token: CANARY, baseUrl: url, environment: url, maxRetries: 0, ...settings });
  return {
    client,
    stream: (model, abortSignal) => client.chatStream({ model, messages }, { abortSignal }),
    whole: (model, abortSignal) => client.chat({ model, messages }, { abortSignal }),
    textOf: (event) => (event.type === 'content-delta' ? event.delta.message.content.text : undefined),
  };
};
