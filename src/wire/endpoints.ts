// Which HTTP requests are LLM calls. A path makes a request a candidate, and its shape decides.
import { fields, shortText } from './json.ts';
import { AI_GATEWAY_ROUTES } from './routes/ai-gateway.ts';
import { ANTHROPIC_ROUTES } from './routes/anthropic.ts';
import { BEDROCK_ROUTES } from './routes/bedrock.ts';
import { COHERE_ROUTES } from './routes/cohere.ts';
import { GOOGLE_ROUTES } from './routes/google.ts';
import { OLLAMA_ROUTES } from './routes/ollama.ts';
import { OPENAI_ROUTES } from './routes/openai.ts';
import type { HttpRequest, Route } from './routes/route.ts';
import type { OperationName, Wire } from './wire.ts';

interface Recognised {
  /** As a client would name it, such as `chat.completions.create`. */
  readonly method: string;
  readonly operationName: OperationName;
  readonly provider: string;
  readonly model: string | undefined;
  /** Without a body this is a guess, unless the path or a header says it. */
  readonly streamed: boolean;
  readonly wire: Wire;
  /** Present while the response may yet turn out to be in a format of the app's own. */
  readonly fitsFrame: Route['fitsFrame'];
}

export interface Endpoint {
  recognise(request: HttpRequest): Recognised | undefined;
}

// Ollama comes before OpenAI, since `/api/embeddings` is a path of both.
const ROUTES = [
  OLLAMA_ROUTES,
  OPENAI_ROUTES,
  ANTHROPIC_ROUTES,
  GOOGLE_ROUTES,
  COHERE_ROUTES,
  BEDROCK_ROUTES,
  AI_GATEWAY_ROUTES,
].flat();
const ROUTES_BY_VERB = new Map(ROUTES.map(({ verb }) => [verb, ROUTES.filter((route) => route.verb === verb)]));

let last: { path?: string; endpoint?: Endpoint | undefined } = {};

/** The endpoint that a POST to this path may be for. It runs for every POST that the app sends. */
export function endpointAt(path: string): Endpoint | undefined {
  if (path !== last.path) last = { path, endpoint: findEndpoint(path) };
  return last.endpoint;
}

function findEndpoint(path: string): Endpoint | undefined {
  const verb = path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf(':')) + 1);
  const routes = ROUTES_BY_VERB.get(verb)?.filter((route) => route.path?.test(path) ?? true);
  if (!routes?.length) return undefined;
  return {
    recognise: (request) =>
      routes.reduce<Recognised | undefined>((found, route) => found ?? recogniseAs(route, request), undefined),
  };
}

function recogniseAs(route: Route, request: HttpRequest): Recognised | undefined {
  const body = fields(request.body);
  const inPath = percentDecoded(route.path?.exec(request.path)?.groups?.model);
  const model = shortText(route.model ? route.model(request, inPath) : (inPath ?? body.model));
  const isCall = request.body === undefined ? route.isCertain(request, model) : route.fits(body, model, request);
  if (!isCall) return undefined;
  return {
    method: route.method,
    operationName: route.operationName,
    provider: request.server?.provider ?? route.provider(request),
    model,
    streamed: route.isStreamed?.(request) ?? asksForStream(request),
    wire: route.wire,
    fitsFrame: route.fitsFrame && route.isCertain(request, model) ? undefined : route.fitsFrame,
  };
}

function asksForStream(request: HttpRequest): boolean {
  if (request.body !== undefined) return fields(request.body).stream === true;
  return request.header('accept')?.startsWith('text/event-stream') === true;
}

function percentDecoded(segment: string | undefined): string | undefined {
  try {
    return segment && decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
