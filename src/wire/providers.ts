import type { Server } from '../core/call.ts';

/** Names are those of the GenAI conventions where they have one. A host also matches its subdomains. */
export const DOMAINS_OF_PROVIDER: Readonly<Record<string, readonly string[]>> = {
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
