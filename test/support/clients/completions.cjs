module.exports = async (tools) => {
  const { client } = await require('./openai.cjs')(tools);
  const prompt = tools.messages[0].content;
  return {
    client,
    stream: (model, signal) => client.completions.create({ model, prompt, stream: true }, { signal }),
    whole: (model, signal) => client.completions.create({ model, prompt }, { signal }),
    textOf: (chunk) => chunk.choices?.[0]?.text,
  };
};
