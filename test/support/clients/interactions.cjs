module.exports = async (tools) => {
  const { client } = await require('./gemini.cjs')(tools);
  const request = { system_instruction: tools.CANARY, input: tools.messages[0].content };
  const create = (stream) => (model, signal) =>
    client.interactions.create({ ...request, model, stream }, { signal, maxRetries: 0 });
  return { client, stream: create(true), whole: create(false), textOf: (event) => event.delta?.text };
};
