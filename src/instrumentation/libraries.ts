import { anthropic } from './anthropic.ts';
import { bedrock } from './bedrock.ts';
import { gemini } from './gemini.ts';
import { langgraph } from './langgraph.ts';
import type { Library } from './library.ts';
import { openai } from './openai.ts';
import { registry } from './registry.ts';
import { vercelAi } from './vercel-ai.ts';

export const LIBRARIES: readonly Library[] = [registry, openai, anthropic, gemini, bedrock, vercelAi, langgraph];
