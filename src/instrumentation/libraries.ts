import { anthropic } from './clients/anthropic.ts';
import { bedrock } from './clients/bedrock.ts';
import { gemini } from './clients/gemini.ts';
import { openai } from './clients/openai.ts';
import { vercelAi } from './frameworks/ai/library.ts';
import { langgraph } from './frameworks/langgraph/library.ts';
import { registry } from './frameworks/registry/library.ts';
import type { Library } from './library.ts';

export const LIBRARIES: readonly Library[] = [registry, openai, anthropic, gemini, bedrock, vercelAi, langgraph];
