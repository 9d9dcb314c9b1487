module.exports = async (tools) => {
  const { client } = await require('./bedrock.cjs')(tools);
  const { CANARY: system, messages } = tools;
  const body = JSON.stringify({ anthropic_version: 'bedrock-2023-05-31', max_tokens: 99, system, messages });
  const request = (modelId) => ({ modelId, contentType: 'application/json', body });
  return {
    client,
    stream: async (model, abortSignal) =>
      (await client.invokeModelWithResponseStream(request(model), { abortSignal })).body,
    whole: (model, abortSignal) => client.invokeModel(request(model), { abortSignal }),
    textOf: ({ chunk }) => JSON.parse(Buffer.from(chunk.bytes).toString()).delta?.text,
  };
};
