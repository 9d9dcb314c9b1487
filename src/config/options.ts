import { CONTENT_LEVELS, type CapturePolicy, type ContentLevel, type Redactor } from '../capture/policy.ts';
import { parsePriceList, type ModelPrices, type PriceList } from '../pricing/prices.ts';
import { parseHostList, type HostPattern } from './hosts.ts';
import { parseProviderNames, type ProviderNames } from './provider-names.ts';

/** Each option but `capturePolicy` and `redactor` is also a variable: `STREAMSCOPE_` plus its name in snake case. */
export interface Options {
  /** Sets the three capture options at once. Those given beside it win. */
  capturePolicy?: Partial<CapturePolicy>;
  content?: ContentLevel;
  responsePreviewMaxChars?: number;
  streamChunkCapture?: 'off' | 'full';
  /** False keeps chunk events for sinks but off spans. */
  emitStreamChunkEvents?: boolean;
  report?: 'off' | 'terminal';
  /** A stream that is silent for this long gets a stall span. 0 gives none. */
  stallAfterMs?: number;
  /** The longest that a dead or slow collector may delay exit or `flush()`. */
  exitTimeoutMs?: number;
  /** Prices by model name, or the path of a JSON file that holds them. */
  prices?: PriceList | string;
  /** Names the provider behind a server, by `host` or `host:port`, for labels and prices. */
  providers?: Readonly<Record<string, string>> | string;
  /** The hosts whose requests get the trace headers. `*.` stands for any subdomains. */
  propagateTo?: readonly string[] | string;
  /** Replaces the built-in redactor under `content: 'redacted'`. */
  redactor?: Redactor;
}

export type OptionName = Exclude<keyof Options, 'capturePolicy'>;
interface ParsedLists {
  prices: ReadonlyMap<string, ModelPrices>;
  providers: ProviderNames;
  propagateTo: readonly HostPattern[];
}
export type OptionValues = {
  [Name in OptionName]-?: Name extends keyof ParsedLists ? ParsedLists[Name] : Options[Name] & {};
};

function word(value: unknown): string {
  return String(value).trim().toLowerCase();
}

function oneOf<const Choice extends string>(choices: readonly Choice[]): (value: unknown) => Choice {
  return (value) => {
    const choice = choices.find((candidate) => candidate === word(value));
    if (!choice) throw new Error(`the choices are ${choices.join(', ')}`);
    return choice;
  };
}

function wholeNumber(value: unknown): number {
  if (!/^\d{1,15}$/.test(word(value))) throw new Error('expected a whole number, 0 or more');
  return Number(value);
}

/** One parser per option serves variables and code alike. Each throws an error that names the choices. */
export const PARSERS: { [Name in OptionName]: (value: unknown) => OptionValues[Name] } = {
  content: oneOf(CONTENT_LEVELS),
  responsePreviewMaxChars: wholeNumber,
  streamChunkCapture: oneOf(['off', 'full']),
  emitStreamChunkEvents: (value) => oneOf(['true', 'false'])(value) === 'true',
  report: oneOf(['off', 'terminal']),
  stallAfterMs: wholeNumber,
  exitTimeoutMs: wholeNumber,
  prices: parsePriceList,
  providers: parseProviderNames,
  propagateTo: parseHostList,
  redactor: (value) => {
    if (typeof value !== 'function') throw new Error('expected a function from text to text');
    return value as Redactor;
  },
};

/** The options with `capturePolicy` spelt out as the three that it sets, and without those left undefined. */
function spellOut({ capturePolicy, ...rest }: Options): [string, unknown][] {
  const given: [string, unknown][] = [
    ['content', capturePolicy?.content],
    ['streamChunkCapture', capturePolicy?.stream_chunk_capture],
    ['responsePreviewMaxChars', capturePolicy?.responsePreviewMaxChars],
    ...Object.entries(rest),
  ];
  return given.filter(([name, value]) => value !== undefined || !Object.hasOwn(PARSERS, name));
}

export function mergeOptions(earlier: Options, later: Options): Options {
  return Object.fromEntries([...spellOut(earlier), ...spellOut(later)]);
}

/** Checks options given in code. Any mistake throws. */
export function parseOptions(options: Options): Partial<OptionValues> {
  const values: Record<string, unknown> = {};
  for (const [name, value] of spellOut(options)) {
    if (!Object.hasOwn(PARSERS, name)) {
      const known = ['capturePolicy', ...Object.keys(PARSERS)].join(', ');
      throw new TypeError(`streamscope: unknown option "${name}"; the options are ${known}`);
    }
    try {
      values[name] = PARSERS[name as OptionName](value);
    } catch (error) {
      throw new TypeError(`streamscope: bad value for option "${name}": ${(error as Error).message}`, { cause: error });
    }
  }
  return values;
}
