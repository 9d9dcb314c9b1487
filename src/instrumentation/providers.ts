import type { Server } from '../lifecycle/call.ts';
import { name } from '../wire/json.ts';

/** Names are those of the GenAI conventions where they have one. A host also matches its subdomains. */
const DOMAINS_OF_PROVIDER: Readonly<Record<string, readonly string[]>> = {
  openai: ['openai.com'],
  anthropic: ['anthropic.com'],
  'azure.ai.openai': ['openai.azure.com', 'cognitiveservices.azure.com', 'services.ai.azure.com'],
  'gcp.gemini': ['generativelanguage.googleapis.com'],
  baseten: ['baseten.co'],
  cerebras: ['cerebras.ai'],
  cohere: ['cohere.ai', 'cohere.com'],
  dashscope: ['dashscope.aliyuncs.com', 'dashscope-intl.aliyuncs.com'],
  deepinfra: ['deepinfra.com'],
  deepseek: ['deepseek.com'],
  fireworks: ['fireworks.ai'],
  groq: ['groq.com'],
  huggingface: ['huggingface.co'],
  minimax: ['minimax.io', 'minimaxi.com'],
  mistral_ai: ['mistral.ai'],
  moonshot_ai: ['moonshot.ai', 'moonshot.cn'],
  novita: ['novita.ai'],
  nvidia: ['api.nvidia.com'],
  openrouter: ['openrouter.ai'],
  perplexity: ['perplexity.ai'],
  sambanova: ['sambanova.ai'],
  together: ['together.xyz', 'together.ai'],
  x_ai: ['x.ai'],
  zai: ['z.ai'],
  zhipuai: ['bigmodel.cn'],
};

const providerOfServer = new WeakMap<Server, string | undefined>();

/** The provider that really serves a compatible base URL, if its host is a known one. */
export function providerAt(server: Server | undefined): string | undefined {
  if (!server) return undefined;
  if (!providerOfServer.has(server)) providerOfServer.set(server, providerOfHost(server.address));
  return providerOfServer.get(server);
}

function providerOfHost(host: string): string | undefined {
  if (/^bedrock-[\w.-]+\.(amazonaws\.com|api\.aws)$/.test(host)) return 'aws.bedrock';
  if (/(^|[.-])aiplatform\.googleapis\.com$/.test(host)) return 'gcp.vertex_ai';
  const matches = (domain: string): boolean => host === domain || host.endsWith(`.${domain}`);
  return Object.keys(DOMAINS_OF_PROVIDER).find((provider) => DOMAINS_OF_PROVIDER[provider]!.some(matches));
}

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
