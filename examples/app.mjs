// An ordinary Registry app. It does not know that streamscope exists.
import { createOpenAIAdapter } from '@llm-ports/adapter-openai';
import { createRegistryFromEnv } from '@llm-ports/core';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, fetch } from 'undici';

const {
  OPENAI_BASE_URL: baseURL,
  OPENAI_API_KEY: apiKey = 'none',
  OPENAI_MODEL: model = 'gpt-4o-mini',
  DOWN_BASE_URL,
} = process.env;

// llama.cpp closes a stream's connection after offering to keep it. The adapter's openai 4 would send the next request
// on that connection and get ECONNRESET, and this app does not retry.
const fetchOnNewConnection = (url, init) => fetch(url, { ...init, dispatcher: new Agent() });

const llm = createRegistryFromEnv({
  adapters: {
    openai: createOpenAIAdapter({ apiKey, baseURL, maxRetries: 0, fetch: fetchOnNewConnection }),
    down: createOpenAIAdapter({ apiKey: 'none', baseURL: DOWN_BASE_URL, maxRetries: 0 }),
  },
  env: {
    LLM_PROVIDER_MAIN: `openai|${model}|unlimited`,
    LLM_PROVIDER_PREFERRED: 'down|gpt-4o|unlimited',
    LLM_TASK_ROUTE_HEALTHY: 'main',
    LLM_TASK_ROUTE_STALL: 'main',
    LLM_TASK_ROUTE_FALLBACK: 'preferred,main',
    LLM_TASK_ROUTE_CANCEL: 'main',
    LLM_TASK_ROUTE_SLOW_CONSUMER: 'main',
  },
}).getPort();

async function ask(taskType, content, onChunk, signal) {
  let count = 0;
  try {
    for await (const _ of llm.streamText({ taskType, messages: [{ role: 'user', content }], signal }))
      await onChunk?.(++count);
  } catch (error) {
    if (signal?.aborted) return;
    console.error(`${taskType} failed: ${error.message}\n`);
    process.exitCode = 1;
  }
}

const user = new AbortController();
await ask('healthy', 'Describe a stream in one sentence.');
await ask('stall', 'Describe a stall in one sentence.');
await ask('fallback', 'Describe a fallback in one sentence.');
await ask('cancel', 'Describe a cancellation in three sentences.', (count) => count === 8 && user.abort(), user.signal);
await ask('slow-consumer', 'Describe a slow reader in one sentence.', () => sleep(60));
