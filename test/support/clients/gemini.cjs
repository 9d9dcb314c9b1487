module.exports = async ({ load, url, CANARY, messages, module = '@google/genai', settings }) => {
  const { GoogleGenAI } = await load(module);
  const client = new GoogleGenAI({ apiKey: CANARY, vertexai: false, httpOptions: { baseUrl: url, ...settings } });
  const request = (model, abortSignal) => ({
    model,
    contents: messages[0].content,
    config: { abortSignal, systemInstruction: CANARY },
  });
  return {
    client,
    stream: (model, signal) => client.models.generateContentStream(request(model, signal)),
    whole: (model, signal) => client.models.generateContent(request(model, signal)),
    textOf: (chunk) => chunk.candidates?.[0]?.content?.parts?.[0]?.text,
  };
};
