// Which HTTP requests are LLM calls. A path makes a request a candidate, and its shape decides.
import { anthropicMessages } from './anthropic.ts';
import { gemini, geminiEmbeddings } from './gemini.ts';
import { fields, shortText } from './json.ts';
import { openAiChat } from './openai-chat.ts';
import { openAiResponses } from './openai-responses.ts';
import { openAiEmbeddings } from './openai-usage.ts';
import type { Server } from './providers.ts';
import type { OperationName, Wire } from './wire.ts';

export interface HttpRequest {
  /** Without the query. */
  readonly path: string;
  readonly server: Server | undefined;
  header(lowerCaseName: string): string | undefined;
  /** Parsed JSON. Undefined if it was never sent, or is too large to hold. */
  readonly body: unknown;
}

export interface Recognised {
  /** As a client would name it, such as `chat.completions.create`. */
  readonly method: string;
  readonly operationName: OperationName;
  readonly provider: string;
  readonly model: string | undefined;
  readonly streamed: boolean;
  readonly wire: Wire;
}

export interface Endpoint {
  recognise(request: HttpRequest): Recognised | undefined;
}

function endpoint(method: string, operationName: OperationName, wire: Wire, provider: string, key: string): Endpoint {
  return {
    recognise({ path, server, body }) {
      const model = shortText(fields(body).model) ?? /\/models\/([^/:]+):\w+$/.exec(path)?.[1];
      if (body === undefined ? !server?.provider : !model || !fields(body)[key]) return undefined;
      const streamed = fields(body).stream === true || path.endsWith(':streamGenerateContent');
      return { method, operationName, wire, provider: server?.provider ?? provider, model, streamed };
    },
  };
}

const ENDPOINTS = new Map<string, Endpoint>([
  ['completions', endpoint('chat.completions.create', 'chat', openAiChat, 'openai', 'messages')],
  ['responses', endpoint('responses.create', 'chat', openAiResponses, 'openai', 'input')],
  ['embeddings', endpoint('embeddings.create', 'embeddings', openAiEmbeddings, 'openai', 'input')],
  ['messages', endpoint('messages.create', 'chat', anthropicMessages, 'anthropic', 'messages')],
  ['generateContent', endpoint('generateContent', 'generate_content', gemini, 'gcp.gemini', 'contents')],
  ['streamGenerateContent', endpoint('generateContentStream', 'generate_content', gemini, 'gcp.gemini', 'contents')],
  ['batchEmbedContents', endpoint('embedContent', 'embeddings', geminiEmbeddings, 'gcp.gemini', 'requests')],
]);

/** The endpoint that a POST to this path may be for. It runs for every POST that the app sends. */
export function endpointAt(path: string): Endpoint | undefined {
  return ENDPOINTS.get(path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf(':')) + 1));
}
