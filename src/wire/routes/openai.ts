import { fields, shortText } from '../json.ts';
import { openAiChat } from '../openai-chat.ts';
import { openAiCompletions } from '../openai-completions.ts';
import { openAiResponses } from '../openai-responses.ts';
import { openAiEmbeddings } from '../openai-usage.ts';
import { always, hasAny, hasMessages, never, type HttpRequest, type Route } from './route.ts';

const AZURE_PATH = '/openai/deployments/';
const OPENAI_CLIENT = /^(Azure)?OpenAI\/|\bai-sdk\/(openai|azure)/;

/** Azure may name a deployment before the ending. */
const endingIn = (ending: string): RegExp => new RegExp(`(?:${AZURE_PATH}(?<model>[^/]+))?/${ending}$`);

const OPENAI = {
  // `/openai/v1` does not mark Azure: Groq and several gateways have it too.
  provider: (request) =>
    request.path.includes(AZURE_PATH) || request.header('api-key') ? 'azure.ai.openai' : 'openai',
  isCertain: (request, model) => model !== undefined || isKnown(request),
  model: ({ body }, deployment) => shortText(fields(body).model) ?? deployment,
} satisfies Partial<Route>;

// llama.cpp needs no model, and this path with messages can be nothing else.
const CHAT = { ...OPENAI, verb: 'completions', operationName: 'chat', wire: openAiChat, fits: hasMessages } as const;

const COMPLETION = {
  ...OPENAI,
  verb: 'completions',
  operationName: 'text_completion',
  wire: openAiCompletions,
  fits: (body, model) => model !== undefined && hasAny(body, 'prompt'),
} satisfies Partial<Route>;

const RESPONSE = {
  ...OPENAI,
  operationName: 'chat',
  wire: openAiResponses,
  fits: (body, model) =>
    model === undefined
      ? // A stored prompt brings its own model.
        shortText(fields(body.prompt).id)?.startsWith('pmpt_') === true
      : hasAny(body, 'input', 'prompt', 'instructions', 'previous_response_id', 'conversation'),
} satisfies Partial<Route>;

export const OPENAI_ROUTES: readonly Route[] = [
  { ...CHAT, path: endingIn('chat/completions'), method: 'chat.completions.create', isCertain: always },
  { ...CHAT, path: /\/v1\/agents\/completions$/, method: 'agents.complete' },
  { ...COMPLETION, path: /\/fim\/completions$/, method: 'fim.complete', isCertain: always },
  { ...COMPLETION, path: endingIn('(?<!/chat/)completions'), method: 'completions.create' },
  { ...RESPONSE, verb: 'responses', method: 'responses.create' },
  { ...RESPONSE, verb: 'compact', path: /\/responses\/compact$/, method: 'responses.compact' },
  {
    ...OPENAI,
    verb: 'embeddings',
    path: endingIn('embeddings'),
    method: 'embeddings.create',
    operationName: 'embeddings',
    wire: openAiEmbeddings,
    fits: (body, model) => model !== undefined && hasAny(body, 'input'),
    isStreamed: never,
  },
];

function isKnown(request: HttpRequest): boolean {
  return request.server?.provider !== undefined || OPENAI_CLIENT.test(request.header('user-agent') ?? '');
}
