/** `method` is `chat` or `generate`. */
module.exports = async ({ load, url, CANARY, messages, method = 'chat', settings }) => {
  const { Ollama } = await load('ollama');
  const request = method === 'chat' ? { messages } : { system: CANARY, prompt: messages[0].content };
  // The client takes no signal, so each call gets a client whose `fetch` has one.
  const clientWith = (signal) =>
    new Ollama({
      host: url,
      headers: { authorization: `Bearer ${CANARY}` },
      fetch: signal && ((input, init) => fetch(input, { ...init, signal })),
      ...settings,
    });
  return {
    client: clientWith(undefined),
    stream: (model, signal) => clientWith(signal)[method]({ ...request, model, stream: true }),
    whole: (model, signal) => clientWith(signal)[method]({ ...request, model }),
    textOf: (line) => line.message?.content ?? line.response,
  };
};
