import { fields, items, type Fields } from '../json.ts';
import { ollama, ollamaEmbeddings } from '../ollama.ts';
import { hasAny, never, type HttpRequest, type Route } from './route.ts';

const DEFAULT_PORT = 11_434;

function isOllama(request: HttpRequest): boolean {
  const { server } = request;
  if (server?.provider === 'ollama' || server?.port === DEFAULT_PORT) return true;
  return request.header('user-agent')?.startsWith('ollama-js/') === true;
}

function route(verb: string, hasInput: (body: Fields) => boolean): Omit<Route, 'operationName' | 'wire'> {
  return {
    verb,
    path: new RegExp(`/api/${verb}$`),
    method: verb,
    provider: () => 'ollama',
    fits: (body, model) => model !== undefined && hasInput(body),
    isCertain: isOllama,
    isStreamed: ({ body }) => fields(body).stream !== false,
  };
}

/** `/api/chat` is also where `useChat` of Vercel's AI SDK posts, but its messages have `parts`. */
function hasChat({ messages }: Fields): boolean {
  const first = fields(items(messages)[0]);
  return hasAny(first, 'role') && !hasAny(first, 'parts');
}

/** A request with no input only loads or unloads a model. */
const hasPrompt = ({ prompt }: Fields): boolean => typeof prompt === 'string' && prompt !== '';

function fitsFrame(frame: unknown): boolean {
  const line = fields(frame);
  return Boolean(line.error) || (hasAny(line, 'done') && hasAny(line, 'message', 'response'));
}

const EMBEDDING = { operationName: 'embeddings', wire: ollamaEmbeddings, isStreamed: never } as const;

export const OLLAMA_ROUTES: readonly Route[] = [
  { ...route('chat', hasChat), operationName: 'chat', wire: ollama, fitsFrame },
  { ...route('generate', hasPrompt), operationName: 'text_completion', wire: ollama, fitsFrame },
  { ...route('embed', (body) => hasAny(body, 'input')), ...EMBEDDING },
  { ...route('embeddings', hasPrompt), ...EMBEDDING },
];
