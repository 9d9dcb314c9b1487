import { cohereChat, cohereEmbeddings } from '../cohere.ts';
import { hasAny, hasMessages, never, type Route } from './route.ts';

const COHERE = {
  provider: () => 'cohere',
  isCertain: (request) => request.server?.provider === 'cohere' || request.header('x-fern-sdk-name') === 'cohere-ai',
} satisfies Partial<Route>;

export const COHERE_ROUTES: readonly Route[] = [
  {
    ...COHERE,
    verb: 'chat',
    path: /\/v2\/chat$/,
    method: 'chat',
    operationName: 'chat',
    wire: cohereChat,
    fits: (body, model) => model !== undefined && hasMessages(body),
  },
  {
    ...COHERE,
    verb: 'embed',
    path: /\/v2\/embed$/,
    method: 'embed',
    operationName: 'embeddings',
    wire: cohereEmbeddings,
    fits: (body, model) => model !== undefined && hasAny(body, 'texts', 'images', 'inputs'),
    isStreamed: never,
  },
];
