// An ordinary Express app on a Registry, which then plays its own user. It does not know that streamscope exists.
import { createOpenAIAdapter } from '@llm-ports/adapter-openai';
import { createRegistryFromEnv } from '@llm-ports/core';
import compression from 'compression';
import express from 'express';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, fetch } from 'undici';

const {
  OPENAI_BASE_URL: baseURL,
  OPENAI_API_KEY: apiKey = 'none',
  OPENAI_MODEL: model = 'gpt-4o-mini',
  DOWN_BASE_URL,
  LIMITED_BASE_URL,
} = process.env;

// llama.cpp closes a stream's connection after offering to keep it. The adapter's openai 4 would send the next request
// on that connection and get ECONNRESET, and this adapter does not retry.
const fetchOnNewConnection = (url, init) => fetch(url, { ...init, dispatcher: new Agent() });

const llm = createRegistryFromEnv({
  adapters: {
    openai: createOpenAIAdapter({ apiKey, baseURL, maxRetries: 0, fetch: fetchOnNewConnection }),
    down: createOpenAIAdapter({ apiKey: 'none', baseURL: DOWN_BASE_URL, maxRetries: 0 }),
    limited: createOpenAIAdapter({ apiKey: 'none', baseURL: LIMITED_BASE_URL, maxRetries: 2 }),
  },
  env: {
    LLM_PROVIDER_MAIN: `openai|${model}|unlimited`,
    LLM_PROVIDER_PREFERRED: 'down|gpt-4o|unlimited',
    LLM_PROVIDER_CROWDED: 'limited|gpt-4o-mini|unlimited',
    LLM_TASK_ROUTE_HEALTHY: 'main',
    LLM_TASK_ROUTE_STALL: 'main',
    LLM_TASK_ROUTE_FALLBACK: 'preferred,main',
    LLM_TASK_ROUTE_CANCEL: 'main',
    LLM_TASK_ROUTE_SLOW_CONSUMER: 'main',
    LLM_TASK_ROUTE_BUFFERED: 'main',
    LLM_TASK_ROUTE_BLOCKED: 'main',
    LLM_TASK_ROUTE_RETRY: 'crowded',
  },
}).getPort();

/** A handler that relays the task's stream as server-sent events, and stops it if the user leaves. */
const relay = (taskType, afterChunk) => async (_request, response) => {
  const call = new AbortController();
  response.type('text/event-stream').on('close', () => call.abort());
  const messages = [{ role: 'user', content: `Describe a "${taskType}" stream in sixty words.` }];
  let count = 0;
  try {
    for await (const text of llm.streamText({ taskType, messages, signal: call.signal })) {
      response.write(`data: ${JSON.stringify(text)}\n\n`);
      await afterChunk?.(++count);
    }
  } catch (error) {
    if (call.signal.aborted) return;
    console.error(`${taskType} failed: ${error.message}\n`);
    process.exitCode = 1;
  }
  response.end();
};

/** Stands for synchronous work elsewhere in the process, such as parsing a huge upload. */
const blockEventLoop = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);

const routes = {
  '/healthy': relay('healthy'),
  '/stall': relay('stall'),
  '/fallback': relay('fallback'),
  '/cancel': relay('cancel'),
  '/slow-consumer': relay('slow-consumer', () => sleep(25)),
  '/buffered': [compression(), relay('buffered')],
  '/blocked': relay('blocked', (count) => count === 20 && setImmediate(blockEventLoop)),
  '/retry': relay('retry'),
};
const app = express();
for (const [path, handlers] of Object.entries(routes)) app.post(path, handlers);
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');

// The user reads each answer to its end, but leaves /cancel after 20 events.
for (const path of Object.keys(routes)) {
  const { body } = await fetch(`http://127.0.0.1:${server.address().port}${path}`, { method: 'POST' });
  let received = '';
  for await (const text of body.pipeThrough(new TextDecoderStream())) {
    received += text;
    if (path === '/cancel' && received.split('\n\n').length > 20) break;
  }
}
server.close();
