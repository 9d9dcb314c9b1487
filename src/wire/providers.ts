// The one table of providers. Names are those of the GenAI conventions where they have one.
import { shortText } from './json.ts';

interface Provider {
  /** Each also matches its subdomains. */
  readonly domains?: readonly string[];
  readonly hostPattern?: RegExp;
  /** How Vercel's AI SDK begins its name, where that differs. */
  readonly aiPrefix?: RegExp;
  /** Its id in `@pydantic/genai-prices`, where that differs. */
  readonly priceId?: string;
}

export interface Server {
  readonly address: string;
  readonly port: number | undefined;
  /** The provider that really serves a compatible API, if the host is a known one. */
  readonly provider: string | undefined;
}

const PROVIDERS = new Map<string, Provider>([
  ['openai', { domains: ['openai.com'] }],
  ['anthropic', { domains: ['anthropic.com'] }],
  [
    'aws.bedrock',
    { hostPattern: /^bedrock-[\w.-]+\.(amazonaws\.com|api\.aws)$/, aiPrefix: /^(amazon-)?bedrock/, priceId: 'aws' },
  ],
  [
    'azure.ai.openai',
    {
      hostPattern: /(^|\.)(openai|cognitiveservices|services\.ai)\.azure\.com$/,
      aiPrefix: /^azure\b/,
      priceId: 'azure',
    },
  ],
  [
    'gcp.vertex_ai',
    { hostPattern: /(^|[.-])aiplatform\.googleapis\.com$/, aiPrefix: /^(google\.?)?vertex/i, priceId: 'google' },
  ],
  ['gcp.gemini', { domains: ['generativelanguage.googleapis.com'], aiPrefix: /^google\b/, priceId: 'google' }],
  ['baseten', { domains: ['baseten.co'] }],
  ['cerebras', { domains: ['cerebras.ai'] }],
  ['cohere', { domains: ['cohere.ai', 'cohere.com'] }],
  ['dashscope', { domains: ['dashscope.aliyuncs.com', 'dashscope-intl.aliyuncs.com'] }],
  ['deepinfra', { domains: ['deepinfra.com'] }],
  ['deepseek', { domains: ['deepseek.com'] }],
  ['fireworks', { domains: ['fireworks.ai'] }],
  ['groq', { domains: ['groq.com'] }],
  ['huggingface', { domains: ['huggingface.co'] }],
  ['minimax', { domains: ['minimax.io', 'minimaxi.com'] }],
  ['mistral_ai', { domains: ['mistral.ai'], aiPrefix: /^mistral\b/, priceId: 'mistral' }],
  ['moonshot_ai', { domains: ['moonshot.ai', 'moonshot.cn'], aiPrefix: /^moonshotai\b/, priceId: 'moonshotai' }],
  ['novita', { domains: ['novita.ai'] }],
  ['nvidia', { domains: ['api.nvidia.com'] }],
  ['ollama', { domains: ['ollama.com'] }],
  ['openrouter', { domains: ['openrouter.ai'] }],
  ['perplexity', { domains: ['perplexity.ai'] }],
  ['sambanova', { domains: ['sambanova.ai'] }],
  ['together', { domains: ['together.xyz', 'together.ai'], aiPrefix: /^togetherai\b/ }],
  ['vercel', { domains: ['ai-gateway.vercel.sh'], aiPrefix: /^gateway\b/ }],
  ['x_ai', { domains: ['x.ai'], aiPrefix: /^xai\b/, priceId: 'x-ai' }],
  ['zai', { domains: ['z.ai'] }],
  ['zhipuai', { domains: ['bigmodel.cn'] }],
]);
const MAX_CACHED_SERVERS = 100;
const servers = new Map<unknown, Server | undefined>();

/** Host and port only: the rest of a URL may hold keys. */
export function serverOf(baseUrl: unknown): Server | undefined {
  if (servers.has(baseUrl)) return servers.get(baseUrl);
  if (servers.size >= MAX_CACHED_SERVERS) servers.clear();
  const url = typeof baseUrl === 'string' && URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  const server = url && {
    address: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (url.protocol === 'http:' ? 80 : 443),
    provider: providerOfHost(url.hostname),
  };
  servers.set(baseUrl, server);
  return server;
}

function providerOfHost(host: string): string | undefined {
  const isIn = (domain: string): boolean => host === domain || host.endsWith(`.${domain}`);
  return findProvider(({ domains, hostPattern }) => domains?.some(isIn) ?? hostPattern?.test(host));
}

/** Vercel's AI SDK names a model's provider as `package.api`. */
export function providerOfAiModel(provider: unknown): string {
  const given = shortText(provider) ?? 'custom';
  return findProvider(({ aiPrefix }) => aiPrefix?.test(given)) ?? given.split('.', 1)[0]!;
}

export function isKnownProvider(provider: string): boolean {
  return PROVIDERS.has(provider);
}

export function priceIdOf(provider: string): string {
  return PROVIDERS.get(provider)?.priceId ?? provider;
}

function findProvider(matches: (provider: Provider) => boolean | undefined): string | undefined {
  for (const [name, provider] of PROVIDERS) if (matches(provider)) return name;
  return undefined;
}
