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
  /** The models that nobody else can serve. Only these are priced on an unknown host, which may be a proxy. */
  readonly closedModels?: RegExp;
  readonly isSelfHosted?: true;
}

export interface Server {
  readonly address: string;
  readonly port: number | undefined;
  /** The provider that really serves a compatible API, if the host is a known one. */
  readonly provider: string | undefined;
}

const OPENAI_MODELS = /^(?!gpt-oss|whisper)/i;
const AZURE_MODELS = /^(gpt-(?!oss)|o\d|text-embedding-|claude|grok)/;
const GOOGLE_MODELS = /^(gemini|claude)/;
const PROVIDERS = new Map<string, Provider>([
  ['openai', { domains: ['openai.com'], closedModels: OPENAI_MODELS }],
  ['anthropic', { domains: ['anthropic.com'], closedModels: /claude/ }],
  [
    'aws.bedrock',
    {
      hostPattern: /^(vpce-[\w-]+\.)?bedrock-[\w.-]+\.(amazonaws\.com|api\.aws)$/,
      aiPrefix: /^(amazon-)?bedrock/,
      priceId: 'aws',
      closedModels: /claude|amazon\./,
    },
  ],
  [
    'azure.ai.openai',
    {
      hostPattern: /(^|\.)(openai|cognitiveservices|services\.ai)\.azure\.com$/,
      aiPrefix: /^azure\b/,
      priceId: 'azure',
      closedModels: AZURE_MODELS,
    },
  ],
  ['azure.ai.inference', { priceId: 'azure', closedModels: AZURE_MODELS }],
  [
    'gcp.vertex_ai',
    {
      hostPattern: /(^|[.-])aiplatform(\.\w+\.rep)?\.googleapis\.com$/,
      aiPrefix: /^(google\.?)?vertex/i,
      priceId: 'google',
      closedModels: GOOGLE_MODELS,
    },
  ],
  [
    'gcp.gemini',
    {
      domains: ['generativelanguage.googleapis.com'],
      aiPrefix: /^google\b/,
      priceId: 'google',
      closedModels: GOOGLE_MODELS,
    },
  ],
  ['baseten', { domains: ['baseten.co'] }],
  ['cerebras', { domains: ['cerebras.ai'] }],
  ['cohere', { domains: ['cohere.ai', 'cohere.com'], closedModels: /^embed-/ }],
  ['dashscope', { domains: ['dashscope.aliyuncs.com', 'dashscope-intl.aliyuncs.com'] }],
  ['deepinfra', { domains: ['deepinfra.com'] }],
  ['deepseek', { domains: ['deepseek.com'] }],
  ['fireworks', { domains: ['fireworks.ai'] }],
  ['groq', { domains: ['groq.com'] }],
  ['huggingface', { domains: ['huggingface.co'] }],
  ['llama.cpp', { isSelfHosted: true }],
  ['minimax', { domains: ['minimax.io', 'minimaxi.com'] }],
  [
    'mistral_ai',
    { domains: ['mistral.ai'], aiPrefix: /^mistral\b/, priceId: 'mistral', closedModels: /^mistral-(medium|embed)/ },
  ],
  ['moonshot_ai', { domains: ['moonshot.ai', 'moonshot.cn'], aiPrefix: /^moonshotai\b/, priceId: 'moonshotai' }],
  ['novita', { domains: ['novita.ai'] }],
  ['nvidia', { domains: ['api.nvidia.com'] }],
  ['ollama', { domains: ['ollama.com'], isSelfHosted: true }],
  ['openrouter', { domains: ['openrouter.ai'] }],
  ['perplexity', { domains: ['perplexity.ai'] }],
  ['sambanova', { domains: ['sambanova.ai'] }],
  ['together', { domains: ['together.xyz', 'together.ai'], aiPrefix: /^togetherai\b/ }],
  ['vercel', { domains: ['ai-gateway.vercel.sh'], aiPrefix: /^gateway\b/ }],
  ['vllm', { isSelfHosted: true }],
  ['x_ai', { domains: ['x.ai'], aiPrefix: /^xai\b/, priceId: 'x-ai', closedModels: /^grok/ }],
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

export function hasListPrice(provider: string, model: string, isHostUnknown: boolean): boolean {
  const known = PROVIDERS.get(provider);
  return !known?.isSelfHosted && (!isHostUnknown || known?.closedModels?.test(model) === true);
}

/** Google's APIs may put a resource path before a model's name. */
export function withoutModelPrefix(model: string): string {
  return model.replace(/^((projects\/[^/]+\/locations\/[^/]+\/)?publishers\/[^/]+\/)?models\//, '');
}

export function priceIdOf(provider: string): string {
  return PROVIDERS.get(provider)?.priceId ?? provider;
}

function findProvider(matches: (provider: Provider) => boolean | undefined): string | undefined {
  for (const [name, provider] of PROVIDERS) if (matches(provider)) return name;
  return undefined;
}
