module.exports = async (tools) => {
  const { client } = await require('./openai.cjs')(tools);
  const request = { instructions: tools.CANARY, input: tools.messages };
  return {
    client,
    stream: (model, signal) => client.responses.create({ ...request, model, stream: true }, { signal }),
    whole: (model, signal) => client.responses.create({ ...request, model }, { signal }),
    textOf: (chunk) => chunk.delta,
  };
};
