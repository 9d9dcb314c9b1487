// What a server says of itself: its software, and how long each phase took.
import { amount, count, type Fields } from './json.ts';
import type { Reading } from './reading.ts';

export interface ServerTimes {
  readonly queueMs?: number;
  readonly loadMs?: number;
  readonly promptMs?: number;
  readonly generationMs?: number;
  /** The tokens that were made in `generationMs`. */
  readonly generatedTokens?: number;
}

const SOFTWARE: readonly (readonly [RegExp, string])[] = [
  [/^(llama\.cpp|b\d+-[\da-f]{7,}$)/, 'llama.cpp'],
  [/^(fp_ollama$|ollama)/i, 'ollama'],
  [/^vllm/i, 'vllm'],
];

/** From a `Server` header or a `system_fingerprint`. */
export function softwareNamedBy(mark: unknown): string | undefined {
  return typeof mark === 'string' ? SOFTWARE.find(([pattern]) => pattern.test(mark))?.[1] : undefined;
}

export function millisecondsIn(value: unknown, msPerUnit: number): number | undefined {
  const given = amount(value);
  return given !== undefined && given >= 0 ? Math.round(given * msPerUnit * 1000) / 1000 : undefined;
}

/** llama.cpp sends these whether or not usage was asked for. */
export function readLlamaTimings(timings: Fields, hasUsage: boolean, reading: Reading): void {
  const [prompt, cacheRead, output] = [count(timings.prompt_n), count(timings.cache_n), count(timings.predicted_n)];
  if (prompt === undefined || output === undefined) return;
  reading.software = 'llama.cpp';
  if (!hasUsage) reading.setUsage({ input: prompt + (cacheRead ?? 0), output, cacheRead });
  reading.serverTimes = {
    promptMs: millisecondsIn(timings.prompt_ms, 1),
    generationMs: millisecondsIn(timings.predicted_ms, 1),
    // Its clock for generation starts once the first token is there.
    generatedTokens: output - 1,
  };
}

/** Groq has these in its usage, and Cerebras in `time_info`. */
export function readSecondsTaken(times: Fields, reading: Reading): void {
  if (times.completion_time === undefined) return;
  reading.serverTimes = {
    queueMs: millisecondsIn(times.queue_time, 1000),
    promptMs: millisecondsIn(times.prompt_time, 1000),
    generationMs: millisecondsIn(times.completion_time, 1000),
    generatedTokens: reading.usage?.output,
  };
}
