import type { CallRequest } from '../../core/call.ts';
import { ClientWitness } from '../../core/client-witness.ts';
import { signalOf } from '../../core/error-endings.ts';
import { guarded } from '../../support/log.ts';
import { defineHidden } from '../../support/methods.ts';
import { activeContext, runIn } from '../../support/otel.ts';
import { gemini as generateContent, geminiEmbeddings } from '../../wire/gemini.ts';
import { fields, shortText } from '../../wire/json.ts';
import { serverOf } from '../../wire/providers.ts';
import type { Library, PatchableClass } from '../library.ts';
import { tapInPlace } from '../tap.ts';
import { runWatched, watchResult } from '../watch.ts';
import { hasMethods, wrapMethod, type Wrapper } from '../wrap.ts';

interface ApiClient {
  isVertexAI(): boolean;
  getBaseUrl(): string;
}

type ClientMethod = Pick<CallRequest, 'method' | 'operationName' | 'wire' | 'streamed'>;

const GENERATION = { operationName: 'generate_content', wire: generateContent } as const;
/** The public methods are instance properties and may make several requests. These make exactly one each. */
const ENDPOINTS: Readonly<Record<string, ClientMethod>> = {
  generateContentInternal: { ...GENERATION, method: 'generateContent', streamed: false },
  generateContentStreamInternal: { ...GENERATION, method: 'generateContentStream', streamed: true },
};
const EMBED: ClientMethod = {
  method: 'embedContent',
  operationName: 'embeddings',
  wire: geminiEmbeddings,
  streamed: false,
};

function patchModels({ prototype }: PatchableClass): boolean {
  if (!hasMethods(prototype, ...Object.keys(ENDPOINTS))) return false;
  const embed = hasMethods(prototype, 'embedContentInternal') ? 'embedContentInternal' : 'embedContent';
  for (const [method, clientMethod] of Object.entries({ ...ENDPOINTS, [embed]: EMBED })) {
    wrapMethod(prototype, method, wrapRequest(clientMethod));
  }
  wrapMethod(prototype, 'processAfcStream', keepCallersContext);
  return true;
}

function wrapRequest(clientMethod: ClientMethod): Wrapper {
  return (original, self, args) => {
    const witness = guarded('starting a call', () => witnessCall(self.apiClient, clientMethod, args[0]));
    if (!witness) return original.apply(self, args);
    const response = runWatched(witness, witness.context, () => original.apply(self, args));
    return watchResult(witness, response, (data, at) =>
      clientMethod.streamed
        ? witness.opened(tapInPlace(data as AsyncGenerator, witness), at)
        : witness.responded(data, at),
    );
  };
}

function witnessCall(client: ApiClient, clientMethod: ClientMethod, params: unknown): ClientWitness {
  const config = fields(fields(params).config);
  const request: CallRequest = {
    ...clientMethod,
    provider: client.isVertexAI() ? 'gcp.vertex_ai' : 'gcp.gemini',
    model: shortText(fields(params).model)?.replace(/^models\//, ''),
    server: serverOf(fields(config.httpOptions).baseUrl ?? client.getBaseUrl()),
    signal: signalOf(config.abortSignal),
    abortsOnTimeout: true,
  };
  return new ClientWitness(client, request, params);
}

/** This stream sends its requests as it is pulled, and each must have the parent and scope of the app's call. */
const keepCallersContext: Wrapper = (original, self, args) => {
  const context = activeContext();
  return original.apply(self, args).then((stream: AsyncGenerator) => {
    const { next } = stream;
    defineHidden(stream, 'next', (value) => runIn(context, () => next.call(stream, value)));
    return stream;
  });
};

const FILES = ['dist/node/index.mjs', 'dist/node/index.cjs', 'dist/index.mjs', 'dist/index.cjs', 'dist/web/index.mjs'];

export const gemini: Library = {
  packageName: '@google/genai',
  tested: ['1.20.0', '3.12.0'],
  entries: FILES,
  targets: [{ files: FILES, path: 'Models', patch: patchModels }],
};
