// Vercel's AI Gateway. `@ai-sdk/gateway` uses the same paths and headers in versions 2 to 4 of its specification.
import { aiEmbeddings, aiModel } from '../vercel-ai.ts';
import { never, type Route } from './route.ts';

function route(verb: string, modelHeader: string, input: string): Omit<Route, 'method' | 'operationName' | 'wire'> {
  return {
    verb,
    provider: () => 'vercel',
    model: (request) => request.header(modelHeader),
    fits: (body, model) => model !== undefined && Array.isArray(body[input]),
    isCertain: (_, model) => model !== undefined,
  };
}

export const AI_GATEWAY_ROUTES: readonly Route[] = [
  {
    ...route('language-model', 'ai-language-model-id', 'prompt'),
    method: 'languageModel',
    operationName: 'chat',
    wire: aiModel,
    isStreamed: (request) => request.header('ai-language-model-streaming') === 'true',
  },
  {
    ...route('embedding-model', 'ai-model-id', 'values'),
    method: 'embeddingModel',
    operationName: 'embeddings',
    wire: aiEmbeddings,
    isStreamed: never,
  },
];
