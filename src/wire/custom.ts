import { guarded } from '../support/log.ts';
import { fields } from './json.ts';
import { portUsage } from './llm-ports.ts';
import type { Wire } from './wire.ts';

type TokenKind = 'input' | 'output' | 'cacheRead' | 'cacheWrite' | 'reasoning';

/** What one chunk of an app's own stream holds. */
export interface ChunkFacts {
  text?: string | null | undefined;
  reasoning?: string | null | undefined;
  /** True for output that is neither: a tool call, a refusal or media. */
  isOutput?: boolean | undefined;
  finishReason?: string | null | undefined;
  responseId?: string | undefined;
  responseModel?: string | undefined;
  /** Totals so far. Input includes cached tokens, and output includes reasoning. */
  usage?: { [Kind in TokenKind as `${Kind}Tokens`]?: number | undefined } | undefined;
}

function readPlain(chunk: unknown): ChunkFacts {
  return typeof chunk === 'string' ? { text: chunk } : { isOutput: true };
}

/** A stream in a format that only the app knows. */
export function customWire<T>(readChunk: (chunk: T) => ChunkFacts | undefined = readPlain): Wire {
  return {
    announcesFinish: false,
    read(chunk, reading) {
      const facts = fields(guarded('the read option of observeStream', () => readChunk(chunk as T)));
      reading.identify(facts.responseId, facts.responseModel);
      reading.addReasoning(facts.reasoning);
      reading.addText(facts.text);
      reading.isOutput ||= facts.isOutput === true;
      reading.finishChoice(facts.finishReason);
      if (facts.usage) reading.setUsage(portUsage(facts.usage));
    },
  };
}
