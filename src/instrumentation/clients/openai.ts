import { openAiChat } from '../../wire/openai-chat.ts';
import { openAiEmbeddings } from '../../wire/openai-embeddings.ts';
import { openAiResponses } from '../../wire/openai-responses.ts';
import { bothFormats, type Library } from '../library.ts';
import { patchHelpers, patchResource, type StainlessClient } from './stainless.ts';

function defaultProvider(client: StainlessClient): string {
  // Only the Azure client has an API version.
  return client.apiVersion ? 'azure.ai.openai' : 'openai';
}

export const openai: Library = {
  packageName: 'openai',
  tested: ['4.0.0', '7.83.0'],
  entries: bothFormats('index'),
  targets: [
    {
      files: bothFormats('resources/chat/completions/completions', 'resources/chat/completions'),
      exportName: 'Completions',
      path: ['OpenAI', 'Chat', 'Completions'],
      patch: (resource) =>
        patchResource(resource, {
          method: 'chat.completions.create',
          operationName: 'chat',
          wire: openAiChat,
          defaultProvider,
        }),
    },
    {
      files: bothFormats('resources/responses/responses'),
      exportName: 'Responses',
      path: ['OpenAI', 'Responses'],
      optional: true,
      patch: (resource) =>
        patchResource(resource, {
          method: 'responses.create',
          operationName: 'chat',
          wire: openAiResponses,
          defaultProvider,
        }),
    },
    {
      files: bothFormats('resources/embeddings'),
      exportName: 'Embeddings',
      path: ['OpenAI', 'Embeddings'],
      patch: (resource) =>
        patchResource(resource, {
          method: 'embeddings.create',
          operationName: 'embeddings',
          wire: openAiEmbeddings,
          defaultProvider,
        }),
    },
    {
      // Version 4 keeps its helpers here.
      files: bothFormats('resources/beta/chat/completions'),
      exportName: 'Completions',
      path: ['OpenAI', 'Beta', 'Chat', 'Completions'],
      optional: true,
      patch: (resource) => patchHelpers(resource),
    },
  ],
};
