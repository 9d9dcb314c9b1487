import { name } from '../wire/json.ts';
import { DOMAINS_OF_PROVIDER } from '../wire/providers.ts';

/** Vercel's AI SDK names a model's provider as `package.api`. These differ from our names in more than the API. */
const PROVIDER_OF_AI_PREFIX: readonly (readonly [RegExp, string])[] = [
  [/^(google\.?)?vertex/i, 'gcp.vertex_ai'],
  [/^google\b/, 'gcp.gemini'],
  [/^(amazon-)?bedrock/, 'aws.bedrock'],
  [/^azure\b/, 'azure.ai.openai'],
  [/^mistral\b/, 'mistral_ai'],
  [/^moonshotai\b/, 'moonshot_ai'],
  [/^togetherai\b/, 'together'],
  [/^xai\b/, 'x_ai'],
  [/^gateway\b/, 'vercel'],
];

export function providerOfAiModel(provider: unknown): string {
  const given = name(provider) ?? 'custom';
  return PROVIDER_OF_AI_PREFIX.find(([prefix]) => prefix.test(given))?.[1] ?? given.split('.', 1)[0]!;
}

export function isKnownProvider(provider: string): boolean {
  return Object.hasOwn(DOMAINS_OF_PROVIDER, provider) || PROVIDER_OF_AI_PREFIX.some(([, known]) => known === provider);
}
