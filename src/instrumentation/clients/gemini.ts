import type { Call, CallRequest } from '../../core/call.ts';
import { abandonWith } from '../../core/open-work.ts';
import { startCall } from '../../core/operation.ts';
import { runWatched, watchResult } from '../watch.ts';
import { tapInPlace } from '../tap.ts';
import { guarded } from '../../support/log.ts';
import { activeContext, runIn } from '../../support/otel.ts';
import { gemini as generateContent, geminiEmbeddings } from '../../wire/gemini.ts';
import { fields, name } from '../../wire/json.ts';
import { Exchange, serverOf, signalOf } from './client-stream.ts';
import type { Library, PatchableClass } from '../library.ts';
import { defineHidden, hasMethods, wrapMethod, type Method } from '../wrap.ts';

interface ApiClient {
  isVertexAI(): boolean;
  getBaseUrl(): string;
}

type Endpoint = Pick<CallRequest, 'operationName' | 'wire' | 'streamed'> & { method: string };

/** The public methods are instance properties and may make several requests. These make exactly one each. */
const ENDPOINTS: Readonly<Record<string, Endpoint>> = {
  generateContentInternal: {
    method: 'generateContent',
    operationName: 'generate_content',
    wire: generateContent,
    streamed: false,
  },
  generateContentStreamInternal: {
    method: 'generateContentStream',
    operationName: 'generate_content',
    wire: generateContent,
    streamed: true,
  },
};
const EMBEDDINGS: Endpoint = {
  method: 'embedContent',
  operationName: 'embeddings',
  wire: geminiEmbeddings,
  streamed: false,
};
const FETCH_ARGUMENT = 5;

function patchModels({ prototype }: PatchableClass): boolean {
  if (!hasMethods(prototype, ...Object.keys(ENDPOINTS))) return false;
  const embed = hasMethods(prototype, 'embedContentInternal') ? 'embedContentInternal' : 'embedContent';
  for (const [method, endpoint] of Object.entries({ ...ENDPOINTS, [embed]: EMBEDDINGS })) {
    wrapMethod(prototype, method, (original) => wrapRequest(original, endpoint));
  }
  wrapMethod(prototype, 'processAfcStream', keepCallersContext);
  return true;
}

function wrapRequest(original: Method, endpoint: Endpoint): Method {
  return function (...args) {
    const exchange = guarded('starting a call', () => startExchange(this.apiClient, endpoint, args[0]));
    if (!exchange) return original.apply(this, args);
    const { call, context } = exchange;
    const response = runWatched(call, context, () => original.apply(this, args));
    return watchResult(call, response, (data, at) =>
      endpoint.streamed ? watchStream(data as AsyncGenerator, call, at) : call.responded(data, at),
    );
  };
}

function startExchange(client: ApiClient, { method, ...endpoint }: Endpoint, params: unknown): Exchange {
  wrapMethod(Object.getPrototypeOf(client), 'apiCall', countRetries);
  const config = fields(fields(params).config);
  const request: CallRequest = {
    ...endpoint,
    provider: client.isVertexAI() ? 'gcp.vertex_ai' : 'gcp.gemini',
    model: name(fields(params).model)?.replace(/^models\//, ''),
    server: serverOf(fields(config.httpOptions).baseUrl ?? client.getBaseUrl()),
    signal: signalOf(config.abortSignal),
    abortsOnTimeout: true,
  };
  return new Exchange(startCall(method, request, params), client);
}

function watchStream(stream: AsyncGenerator, call: Call, at: number): void {
  call.opened(at);
  abandonWith(tapInPlace(stream, call), call);
}

/** This stream sends its requests as it is pulled, and each must have the parent and scope of the app's call. */
function keepCallersContext(original: Method): Method {
  return function (...args) {
    const context = activeContext();
    return original.apply(this, args).then((stream: AsyncGenerator) => {
      const { next } = stream;
      defineHidden(stream, 'next', (value) => runIn(context, () => next.call(stream, value)));
      return stream;
    });
  };
}

/** Retries happen inside `apiCall`, which in recent versions takes the `fetch` that it uses. */
function countRetries(apiCall: Method): Method {
  return function (...args) {
    const exchange = Exchange.of(this);
    if (exchange && args[2] && apiCall.length > FETCH_ARGUMENT) {
      const send: typeof fetch = args[FETCH_ARGUMENT] ?? fetch;
      args[FETCH_ARGUMENT] = (...request: Parameters<typeof fetch>) => (exchange.countRequest(), send(...request));
    }
    return apiCall.apply(this, args);
  };
}

const FILES = ['dist/node/index.mjs', 'dist/node/index.cjs', 'dist/index.mjs', 'dist/index.cjs', 'dist/web/index.mjs'];

export const gemini: Library = {
  packageName: '@google/genai',
  tested: ['1.20.0', '3.12.0'],
  entries: FILES,
  targets: [{ files: FILES, exportName: 'Models', path: ['Models'], patch: patchModels }],
};
