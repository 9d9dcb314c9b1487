import { INVALID_SPAN_CONTEXT, trace } from '@opentelemetry/api';
import type { Call } from '../../core/call.ts';
import { globalSdk } from '../../support/otel.ts';
import { anthropicMessages } from '../../wire/anthropic.ts';
import { name } from '../../wire/json.ts';
import { bothFormats, type Library, type PatchableClass } from '../library.ts';
import { patchResource, type StainlessClient } from './stainless.ts';

/**
 * New versions trace themselves through `client._tracer`, which is set aside while a call starts.
 * Under an app's own SDK the client would send trace headers without us too, so it gets a stand-in that points them at our span.
 */
function withoutOwnSpan<T>(client: StainlessClient, start: () => T, call?: Call): T {
  const tracer = client._tracer;
  if (!tracer) return start();
  const standIn = { startSpan: () => trace.wrapSpanContext(call?.span?.spanContext() ?? INVALID_SPAN_CONTEXT) };
  client._tracer = globalSdk.isOurs ? undefined : standIn;
  try {
    return start();
  } finally {
    client._tracer = tracer;
  }
}

function patchMessages(resource: PatchableClass, method: string): boolean {
  return patchResource(resource, {
    method,
    operationName: 'chat',
    wire: anthropicMessages,
    defaultProvider: (client) => name(client._genAIProviderName) ?? 'anthropic',
    around: withoutOwnSpan,
  });
}

export const anthropic: Library = {
  packageName: '@anthropic-ai/sdk',
  tested: ['0.32.0', '1.25.0'],
  entries: bothFormats('index'),
  targets: [
    {
      files: bothFormats('resources/messages/messages', 'resources/messages'),
      exportName: 'Messages',
      path: ['Anthropic', 'Messages'],
      patch: (resource) => patchMessages(resource, 'messages.create'),
    },
    {
      files: bothFormats('resources/beta/messages/messages'),
      exportName: 'Messages',
      path: ['Anthropic', 'Beta', 'Messages'],
      optional: true,
      patch: (resource) => patchMessages(resource, 'beta.messages.create'),
    },
    {
      files: bothFormats('resources/beta/prompt-caching/messages'),
      exportName: 'Messages',
      path: ['Anthropic', 'Beta', 'PromptCaching', 'Messages'],
      optional: true,
      patch: (resource) => patchMessages(resource, 'beta.promptCaching.messages.create'),
    },
  ],
};
