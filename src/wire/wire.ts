import type { Prompt } from './messages.ts';
import type { RequestParameters } from './parameters.ts';
import type { Reading } from './reading.ts';

export type OperationName = 'chat' | 'text_completion' | 'generate_content' | 'embeddings';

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
