import { isThenable } from './methods.ts';

const MAX_DISTINCT_WARNINGS = 200;
const warned = new Set<string>();

/** Makes outside text safe for a terminal: control and direction characters become visible escapes. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function warn(message: string): void {
  console.error('%s', `streamscope: ${printable(message)}`);
}

export function warnOnce(message: string, key: string = message): void {
  if (warned.has(key) || warned.size >= MAX_DISTINCT_WARNINGS) return;
  warned.add(key);
  warn(message);
}

/** Logs a caught error once per place. Its message may quote content, so only its type and origin are shown. */
export function logFault(place: string, error: unknown): void {
  const detail = error instanceof Error ? `${error.name} ${stackFrames(error)[0]?.trim() ?? ''}`.trim() : typeof error;
  warnOnce(`${place} failed (${detail}). The app is not affected; further failures there are not logged.`, place);
}

/** Runs our own code inside a call of the app's, where nothing may be thrown. */
export function guarded<T>(place: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    logFault(place, error);
    return undefined;
  }
}

/** Calls the app's own callback, which may throw or reject. Gives a promise only if that callback did. */
export function callApp(place: string, callback: () => unknown): Promise<unknown> | undefined {
  const result = guarded(place, callback);
  return isThenable(result) ? Promise.resolve(result).catch((error) => logFault(place, error)) : undefined;
}

/** The `at …` lines of a stack. The message is cut out first, since it may hold lines that look like frames. */
export function stackFrames({ stack, message }: Error): string[] {
  if (typeof stack !== 'string') return [];
  const messageAt = typeof message === 'string' ? stack.indexOf(message) : -1;
  // A message that was rewritten after the stack was taken leaves no way to tell where the old one ends.
  if (messageAt === -1) return [];
  return stack
    .slice(messageAt + message.length)
    .split('\n')
    .slice(1)
    .filter((line) => /^ {4}at .*(?:\)|:\d+)$/.test(line));
}
