import type { Prompt } from './messages.ts';
import type { Reading } from './reading.ts';

/** What a request asks for, apart from its content. */
export interface RequestParameters {
  readonly maxTokens?: number | undefined;
  readonly temperature?: number | undefined;
  readonly topP?: number | undefined;
  readonly topK?: number | undefined;
  readonly frequencyPenalty?: number | undefined;
  readonly presencePenalty?: number | undefined;
  readonly seed?: number | undefined;
  readonly choiceCount?: number | undefined;
  readonly outputType?: 'json' | undefined;
}

/** One wire format. Its functions accept any value, never throw, and touch nothing but the reading. */
export interface Wire {
  /** True if a stream always says that it has finished, so that one which does not was cut short. */
  readonly announcesFinish: boolean;
  /** True if each chunk repeats all that came before it, as partial objects do. */
  readonly cumulative?: boolean;
  /** Reads one chunk of a stream, or a whole response. */
  read(payload: unknown, reading: Reading): void;
  parameters?(body: unknown): RequestParameters;
  /** Called only when content is captured. */
  prompt?(body: unknown): Prompt;
}
