const { devNull } = require('node:os');

// Nothing may look for real credentials or settings.
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
});

module.exports = async ({
  load,
  url,
  CANARY,
  messages,
  module = '@aws-sdk/client-bedrock-runtime',
  settings,
  overHttp1,
}) => {
  const library = await load(module);
  const client = new library.BedrockRuntime({
    region: 'us-east-1',
    endpoint: url,
    credentials: { accessKeyId: 'dummy', secretAccessKey: CANARY },
    maxAttempts: 1,
    ...(overHttp1 && { requestHandler: new (await load('@smithy/node-http-handler')).NodeHttpHandler() }),
    ...settings,
  });
  const request = (modelId) => ({
    modelId,
    system: [{ text: CANARY }],
    messages: [{ role: 'user', content: [{ text: messages[0].content }] }],
  });
  return {
    library,
    client,
    request,
    stream: async (model, abortSignal) =>
      (await client.send(new library.ConverseStreamCommand(request(model)), { abortSignal })).stream,
    whole: (model, abortSignal) => client.send(new library.ConverseCommand(request(model)), { abortSignal }),
    textOf: (chunk) => chunk.contentBlockDelta?.delta.text,
  };
};
