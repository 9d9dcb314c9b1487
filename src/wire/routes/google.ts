// The Gemini API and Vertex AI, with the partner models that Vertex serves in their own formats.
import { anthropicMessages } from '../anthropic.ts';
import { geminiInteractions } from '../gemini-interactions.ts';
import { gemini, geminiEmbeddings } from '../gemini.ts';
import { fields, shortText } from '../json.ts';
import { openAiChat } from '../openai-chat.ts';
import { withoutModelPrefix } from '../providers.ts';
import { always, hasAny, hasMessages, never, type HttpRequest, type Route } from './route.ts';

/** A tuned model keeps its prefix, as `@google/genai` takes it. A Vertex endpoint's number names no model. */
const MODEL_PATH = /\/(?:(?:models\/|(?=tunedModels\/))(?<model>(?:tunedModels\/)?[^/:]+)|endpoints\/[^/:]+):\w+$/;
const VERTEX_PATH = /\/publishers\/|\/projects\/[^/]+\/locations\//;
const INTERACTIONS_PATH = /\/(v\d+(alpha|beta)\d*|locations\/[^/]+)\/interactions$/;

const GOOGLE = {
  path: MODEL_PATH,
  provider: ({ path }) => (VERTEX_PATH.test(path) ? 'gcp.vertex_ai' : 'gcp.gemini'),
  isCertain: always,
  isStreamed: never,
} satisfies Partial<Route>;

const GENERATION = {
  ...GOOGLE,
  operationName: 'generate_content',
  wire: gemini,
  fits: (body) => hasAny(body, 'contents'),
} satisfies Partial<Route>;

const EMBEDDING = { ...GOOGLE, method: 'embedContent', operationName: 'embeddings', wire: geminiEmbeddings } as const;

function partnerRoutes(verb: string): Route[] {
  const partner = {
    ...GOOGLE,
    verb,
    operationName: 'chat',
    fits: hasMessages,
    isStreamed: ({ body }) => (body === undefined ? verb === 'streamRawPredict' : fields(body).stream === true),
  } satisfies Partial<Route>;
  return [
    {
      ...partner,
      // Anthropic's Vertex client counts tokens by calling a model of that name.
      path: /\/publishers\/anthropic\/models\/(?!count-tokens:)(?<model>[^/:]+):\w+$/,
      method: 'messages.create',
      wire: anthropicMessages,
    },
    {
      ...partner,
      path: /\/publishers\/(?:mistralai|ai21)\/models\/(?<model>[^/:]+):\w+$/,
      method: 'chat.completions.create',
      wire: openAiChat,
      // Mistral's OCR models have the same path.
      isCertain: never,
    },
  ];
}

export const GOOGLE_ROUTES: readonly Route[] = [
  { ...GENERATION, verb: 'generateContent', method: 'generateContent' },
  { ...GENERATION, verb: 'streamGenerateContent', method: 'generateContentStream', isStreamed: always },
  { ...EMBEDDING, verb: 'embedContent', fits: (body) => hasAny(body, 'content') },
  { ...EMBEDDING, verb: 'batchEmbedContents', fits: (body) => Array.isArray(body.requests) },
  {
    ...EMBEDDING,
    verb: 'predict',
    // Imagen and custom models are called with `predict` too.
    path: /\/publishers\/google\/models\/(?=[^/]*embedding)(?<model>[^/:]+):predict$/,
    fits: (body) => Array.isArray(body.instances),
  },
  ...partnerRoutes('rawPredict'),
  ...partnerRoutes('streamRawPredict'),
  {
    verb: 'interactions',
    method: 'interactions.create',
    operationName: 'generate_content',
    wire: geminiInteractions,
    provider: GOOGLE.provider,
    // An app's own log of interactions may well have a model and an input.
    fits: (body, _, request) =>
      hasAny(body, 'model', 'agent') &&
      hasAny(body, 'input', 'previous_interaction_id', 'continuation_token') &&
      (INTERACTIONS_PATH.test(request.path) || isGoogle(request)),
    isCertain: isGoogle,
    model({ body }) {
      const model = shortText(fields(body).model);
      return model && withoutModelPrefix(model);
    },
  },
];

function isGoogle(request: HttpRequest): boolean {
  return request.server?.provider?.startsWith('gcp.') === true || request.header('x-goog-api-key') !== undefined;
}
