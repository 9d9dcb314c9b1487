import type { ContentPolicy } from '../capture/policy.ts';
import { warnOnce } from '../support/log.ts';
import { readEnvironment } from './environment.ts';
import { parseOptions, type Options, type OptionValues } from './options.ts';

type Values = Omit<OptionValues, 'redactor'> & Partial<OptionValues>;
type CaptureOption = 'content' | 'streamChunkCapture' | 'responsePreviewMaxChars' | 'redactor';
/** The capture options are in `policy` alone, which a Registry may tighten. */
export type Settings = Readonly<Omit<Values, CaptureOption> & { policy: ContentPolicy }>;

export const DEFAULTS: Values = {
  content: 'none',
  responsePreviewMaxChars: 0,
  streamChunkCapture: 'off',
  emitStreamChunkEvents: true,
  report: 'off',
  stallAfterMs: 10_000,
  exitTimeoutMs: 2000,
  prices: new Map(),
  providers: new Map(),
  propagateTo: [],
};

/** Whether spans get chunk events, and the series that go with them. */
export function emitsChunkEvents({ policy, emitStreamChunkEvents }: Settings): boolean {
  return policy.stream_chunk_capture === 'full' && emitStreamChunkEvents;
}

export function readVariables(): Partial<OptionValues> {
  const { values, mistakes } = readEnvironment(process.env);
  for (const mistake of mistakes) warnOnce(mistake);
  return values;
}

/** Options given in code, else variables, else defaults. A mistake in `options` throws. */
export function resolveSettings(fromVariables: Partial<OptionValues>, options: Options): Settings {
  const values = { ...DEFAULTS, ...fromVariables, ...parseOptions(options) };
  const { content, streamChunkCapture, responsePreviewMaxChars, redactor, ...others } = values;
  return {
    ...others,
    policy: { content, stream_chunk_capture: streamChunkCapture, responsePreviewMaxChars, redactor },
  };
}
