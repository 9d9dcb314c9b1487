import { warnOnce } from '../support/log.ts';
import type { CapturePolicy } from '../capture/policy.ts';
import { readEnvironment } from './environment.ts';
import { parseOptions, type Options, type OptionValues } from './options.ts';

type Values = Omit<OptionValues, 'redactor'> & Partial<OptionValues>;
export type Settings = Readonly<Values & { policy: CapturePolicy }>;

export const DEFAULTS: Values = {
  content: 'none',
  responsePreviewMaxChars: 0,
  streamChunkCapture: 'off',
  emitStreamChunkEvents: true,
  report: 'off',
  exitTimeoutMs: 2000,
  prices: new Map(),
};

let current: Settings | undefined;

/** The settings in force: options given in code, else variables, else defaults. */
export function settings(): Settings {
  if (current) return current;
  const { values, mistakes } = readEnvironment(process.env);
  for (const mistake of mistakes) warnOnce(mistake);
  return (current = withPolicy({ ...DEFAULTS, ...values }));
}

/** Applies options to the calls that start from now on. Throws on a mistake, and then changes nothing. */
export function configure(options: Options): void {
  current = withPolicy({ ...settings(), ...parseOptions(options) });
}

function withPolicy(values: Values): Settings {
  const { content, streamChunkCapture, responsePreviewMaxChars } = values;
  return { ...values, policy: { content, stream_chunk_capture: streamChunkCapture, responsePreviewMaxChars } };
}
