module.exports = async ({ load, url, CANARY, messages, settings }) => {
  const { Groq } = await load('groq-sdk');
  const client = new Groq({ apiKey: CANARY, baseURL: url, maxRetries: 0, ...settings });
  const create = (stream) => (model, signal) => client.chat.completions.create({ model, messages, stream }, { signal });
  return { client, stream: create(true), whole: create(false), textOf: (chunk) => chunk.choices?.[0]?.delta.content };
};
