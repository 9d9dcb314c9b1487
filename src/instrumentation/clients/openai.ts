import { openAiChat } from '../../wire/openai-chat.ts';
import { openAiResponses } from '../../wire/openai-responses.ts';
import { openAiEmbeddings } from '../../wire/openai-usage.ts';
import type { OperationName, Wire } from '../../wire/wire.ts';
import { bothFormats, type Library, type PatchTarget } from '../library.ts';
import { patchHelpers, patchResource, type StainlessClient } from './stainless.ts';

function defaultProvider(client: StainlessClient): string {
  // Only the Azure client has an API version.
  return client.apiVersion ? 'azure.ai.openai' : 'openai';
}

function patchAs(method: string, operationName: OperationName, wire: Wire): PatchTarget['patch'] {
  return (resource) => patchResource(resource, { method, operationName, wire, defaultProvider });
}

export const openai: Library = {
  packageName: 'openai',
  tested: ['4.0.0', '7.83.0'],
  entries: bothFormats('index'),
  targets: [
    {
      files: bothFormats('resources/chat/completions/completions', 'resources/chat/completions'),
      path: 'OpenAI.Chat.Completions',
      patch: patchAs('chat.completions.create', 'chat', openAiChat),
    },
    {
      files: bothFormats('resources/responses/responses'),
      path: 'OpenAI.Responses',
      optional: true,
      patch: patchAs('responses.create', 'chat', openAiResponses),
    },
    {
      files: bothFormats('resources/embeddings'),
      path: 'OpenAI.Embeddings',
      patch: patchAs('embeddings.create', 'embeddings', openAiEmbeddings),
    },
    // Version 4 keeps its helpers here.
    {
      files: bothFormats('resources/beta/chat/completions'),
      path: 'OpenAI.Beta.Chat.Completions',
      optional: true,
      patch: (resource) => patchHelpers(resource),
    },
  ],
};
