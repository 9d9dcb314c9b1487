import { bedrockEmbeddings, bedrockInvoke } from '../bedrock-invoke.ts';
import { bedrockConverse } from '../bedrock.ts';
import { always, hasAny, hasMessages, never, type HttpRequest, type Route } from './route.ts';

/** AWS's clients encode the slash in an ARN, and a URL written by hand may not. */
const MODEL_PATH = /\/model\/(?<model>(?:arn:[^/]+\/)?[^/]+)\/[\w-]+$/;
/** InvokeModel also serves these, which are not language models. Stability's take a `prompt` too. */
const OTHER_MODEL = /stability\.|titan-image|nova-(canvas|reel)|rerank/;

const BEDROCK = { path: MODEL_PATH, provider: () => 'aws.bedrock' };

const CONVERSE = {
  ...BEDROCK,
  operationName: 'chat',
  wire: bedrockConverse,
  // A managed prompt, named by its ARN, brings its own messages.
  fits: (body, model) => hasMessages(body) || model?.includes(':prompt/') === true,
  isCertain: always,
} satisfies Partial<Route>;

const embeds = (model: string = ''): boolean => model.includes('embed');
const generates = (model: string = ''): boolean => !OTHER_MODEL.test(model);

function isBedrock(request: HttpRequest): boolean {
  if (request.server?.provider === 'aws.bedrock') return true;
  return request.header('authorization')?.includes('/bedrock/aws4_request') === true;
}

function invokeRoutes(verb: string, method: string, streamed: boolean): Route[] {
  const invoke = { ...BEDROCK, verb, method, wire: bedrockInvoke, isStreamed: () => streamed };
  return [
    {
      ...invoke,
      operationName: 'chat',
      // Cohere's Command R takes one `message`.
      fits: (body) => hasMessages(body) || typeof body.message === 'string',
      isCertain: (request, model) => generates(model) && (streamed || isBedrock(request)),
    },
    {
      ...invoke,
      operationName: 'text_completion',
      fits: (body, model) => generates(model) && typeof (body.prompt ?? body.inputText) === 'string',
      isCertain: never,
    },
  ];
}

export const BEDROCK_ROUTES: readonly Route[] = [
  { ...CONVERSE, verb: 'converse', method: 'converse', isStreamed: never },
  { ...CONVERSE, verb: 'converse-stream', method: 'converseStream', isStreamed: always },
  {
    ...BEDROCK,
    verb: 'invoke',
    method: 'invokeModel',
    operationName: 'embeddings',
    wire: bedrockEmbeddings,
    // Titan's text and embedding models both take an `inputText`, so only the model's name or a setting tells.
    fits: (body, model) =>
      hasAny(body, 'input_type', 'embeddingConfig', 'embeddingTypes', 'singleEmbeddingParams') ||
      (hasAny(body, 'inputText', 'inputImage', 'inputType') && (embeds(model) || hasAny(body, 'dimensions'))),
    isCertain: (request, model) => embeds(model) && isBedrock(request),
    isStreamed: never,
  },
  ...invokeRoutes('invoke', 'invokeModel', false),
  ...invokeRoutes('invoke-with-response-stream', 'invokeModelWithResponseStream', true),
];
