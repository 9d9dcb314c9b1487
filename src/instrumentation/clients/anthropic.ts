import { INVALID_SPAN_CONTEXT, trace, type Context } from '@opentelemetry/api';
import { host } from '../../core/host.ts';
import { anthropicMessages } from '../../wire/anthropic.ts';
import { shortText } from '../../wire/json.ts';
import { bothFormats, type Library, type PatchTarget } from '../library.ts';
import { patchResource, type StainlessClient } from './stainless.ts';

/**
 * New versions trace themselves through `client._tracer`, which is set aside while a call starts.
 * Under an app's own SDK the client would send trace headers without us too, so it gets a stand-in that points them at our span.
 */
function withoutOwnSpan<T>(client: StainlessClient, start: () => T, context?: Context): T {
  const tracer = client._tracer;
  if (!tracer) return start();
  const standIn = {
    startSpan: () => trace.wrapSpanContext((context && trace.getSpanContext(context)) ?? INVALID_SPAN_CONTEXT),
  };
  client._tracer = host.ownsSdk ? undefined : standIn;
  try {
    return start();
  } finally {
    client._tracer = tracer;
  }
}

function defaultProvider(client: StainlessClient): string {
  return shortText(client._genAIProviderName) ?? 'anthropic';
}

const MESSAGES = { operationName: 'chat', wire: anthropicMessages, defaultProvider, around: withoutOwnSpan } as const;

const PROMPT_CACHING_FILE = 'resources/beta/prompt-caching/messages';

function messagesAt(path: string, method: string, ...files: string[]): PatchTarget {
  const endpoint = { ...MESSAGES, method };
  const optional = path.includes('Beta');
  return { files: bothFormats(...files), path, optional, patch: (resource) => patchResource(resource, endpoint) };
}

export const anthropic: Library = {
  packageName: '@anthropic-ai/sdk',
  tested: ['0.32.0', '1.25.0'],
  entries: bothFormats('index'),
  targets: [
    messagesAt('Anthropic.Messages', 'messages.create', 'resources/messages/messages', 'resources/messages'),
    messagesAt('Anthropic.Beta.Messages', 'beta.messages.create', 'resources/beta/messages/messages'),
    messagesAt('Anthropic.Beta.PromptCaching.Messages', 'beta.promptCaching.messages.create', PROMPT_CACHING_FILE),
  ],
};
