import { warnOnce } from '../support/log.ts';
import { MAX_TIMER_MS } from '../support/timers.ts';
import { PARSERS, type OptionName, type OptionValues } from './options.ts';

const PREFIX = 'STREAMSCOPE_';
const STANDARD_CONTENT_VARIABLE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';
const STANDARD_CONTENT_ON = ['true', 'span_only', 'span_and_event'];
const STANDARD_CONTENT_OFF = ['false', 'no_content'];

export const OPTION_OF_VARIABLE: ReadonlyMap<string, OptionName> = new Map(
  (Object.keys(PARSERS) as OptionName[])
    .filter((name) => name !== 'redactor')
    .map((name) => [PREFIX + name.replace(/[A-Z]/g, '_$&').toUpperCase(), name]),
);

/** A variable without the padding and quotes that env files and Compose lists leave on it. Empty is unset. */
export function variable(name: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const unquoted = env[name]?.trim().replace(/^(["'])(.*)\1$/s, '$2');
  return unquoted?.trim() || undefined;
}

/** A comma-separated variable, in lower case and without repeats. */
export function listVariable(name: string): string[] | undefined {
  const items = variable(name)
    ?.toLowerCase()
    .split(/\s*,\s*/);
  return items && [...new Set(items.filter(Boolean))];
}

/** A count or a duration. One too large for a timer is taken as the largest that fits. */
export function positiveVariable(name: string): number | undefined {
  const value = variable(name);
  if (Number(value) > 0) return Math.min(Number(value), MAX_TIMER_MS);
  if (value !== undefined) warnOnce(`${name} is ignored: expected a number above 0.`);
  return undefined;
}

/** The standard variables as `variable` reads them, for OTel's own code to read. */
export function cleanOtelVariables(): NodeJS.ProcessEnv {
  const names = Object.keys(process.env).filter((name) => name.startsWith('OTEL_'));
  return Object.fromEntries(names.map((name) => [name, variable(name) ?? '']));
}

/** For OTel's code, which reads `process.env` itself. The variables are clean only until `read` returns. */
export function withCleanOtelVariables<Result>(read: () => Result): Result {
  const changes = Object.entries(cleanOtelVariables()).filter(([name, value]) => value !== process.env[name]);
  const given = Object.fromEntries(changes.map(([name]) => [name, process.env[name]]));
  Object.assign(process.env, Object.fromEntries(changes));
  try {
    return read();
  } finally {
    Object.assign(process.env, given);
  }
}

export function isSdkDisabled(): boolean {
  return variable('OTEL_SDK_DISABLED')?.toLowerCase() === 'true';
}

/** The options that variables set. A bad one is left out, so that its default applies, and is described. */
export function readEnvironment(env: NodeJS.ProcessEnv): { values: Partial<OptionValues>; mistakes: string[] } {
  const values: Record<string, unknown> = {};
  const mistakes: string[] = [];

  const standard = variable(STANDARD_CONTENT_VARIABLE, env)?.toLowerCase();
  if (standard && !variable(`${PREFIX}CONTENT`, env) && !STANDARD_CONTENT_OFF.includes(standard)) {
    if (STANDARD_CONTENT_ON.includes(standard)) values.content = 'full';
    else {
      const choices = [...STANDARD_CONTENT_OFF, ...STANDARD_CONTENT_ON].join(', ');
      mistakes.push(
        `${STANDARD_CONTENT_VARIABLE} is ignored: content goes on spans only, so the choices are ${choices}.`,
      );
    }
  }

  for (const name of Object.keys(env)) {
    const value = name.startsWith(PREFIX) ? variable(name, env) : undefined;
    if (value === undefined) continue;
    const option = OPTION_OF_VARIABLE.get(name);
    try {
      if (!option) throw new Error(`the variables are ${[...OPTION_OF_VARIABLE.keys()].join(', ')}`);
      values[option] = PARSERS[option](value);
    } catch (error) {
      mistakes.push(`${name} is ignored: ${(error as Error).message}.`);
    }
  }
  return { values, mistakes };
}
