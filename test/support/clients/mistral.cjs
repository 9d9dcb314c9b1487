// The client's own telemetry, which goes to Mistral, is opt-in. This keeps it off whatever the environment says.
process.env.MISTRAL_SDK_TELEMETRY = 'false';

/** With `fim`, it asks for a fill-in-the-middle completion. */
module.exports = async ({ load, url, CANARY, messages, fim, settings }) => {
  const { Mistral } = await load('@mistralai/mistralai');
  const client = new Mistral({ apiKey: CANARY, serverURL: url, ...settings });
  const resource = fim ? client.fim : client.chat;
  const request = fim ? { prompt: messages[0].content, suffix: CANARY } : { messages };
  return {
    client,
    stream: (model, signal) => resource.stream({ ...request, model }, { signal }),
    whole: (model, signal) => resource.complete({ ...request, model }, { signal }),
    textOf: (event) => event.data.choices[0]?.delta.content,
  };
};
