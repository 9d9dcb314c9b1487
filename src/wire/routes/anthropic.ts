import { anthropicMessages } from '../anthropic.ts';
import { hasAny, hasMessages, type HttpRequest, type Route } from './route.ts';

const hasVersion = (request: HttpRequest): boolean => request.header('anthropic-version') !== undefined;
const hasUsualPath = (request: HttpRequest): boolean => request.path.endsWith('/v1/messages');

/** Many APIs have a `/messages`, OpenAI's Assistants among them, and chat apps store `{ model, messages }` there. */
export const ANTHROPIC_ROUTES: readonly Route[] = [
  {
    verb: 'messages',
    method: 'messages.create',
    operationName: 'chat',
    wire: anthropicMessages,
    provider: () => 'anthropic',
    fits: (body, model, request) =>
      model !== undefined &&
      hasMessages(body) &&
      (hasAny(body, 'max_tokens') || hasVersion(request) || hasUsualPath(request)),
    isCertain: (request) => hasUsualPath(request) && (hasVersion(request) || request.server?.provider !== undefined),
  },
];
