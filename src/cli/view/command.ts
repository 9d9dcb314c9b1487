// Runs the user's command with our terminal, and ends this process as that ends.
import spawn from 'cross-spawn';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { now } from '../../support/clock.ts';
import { warn } from '../../support/log.ts';

const ENDING_SIGNALS: readonly NodeJS.Signals[] = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'];
/** A terminal sends these to the command itself. A second one makes many servers skip their shutdown. */
const KEYBOARD_SIGNALS: readonly NodeJS.Signals[] = ['SIGINT', 'SIGQUIT'];
/** A command that outlives Ctrl-C by this long, as a REPL does, was not ended by it. */
const SHUTDOWN_MS = 60_000;

/** `announce` runs once signals are heard, so that one which is sent in answer to it ends us cleanly. */
export function runCommand(
  [file, ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  url: string,
  announce: () => void,
): void {
  let exitCode = file === undefined ? 0 : undefined;
  let isStoppingUntil = 0;
  const hasTerminal = [0, 1, 2].some(isatty);

  function onSignal(signal: NodeJS.Signals): void {
    if (exitCode !== undefined) process.exit(exitCode);
    isStoppingUntil = Math.max(isStoppingUntil, signal === 'SIGINT' ? now() + SHUTDOWN_MS : Infinity);
    if (!hasTerminal || !KEYBOARD_SIGNALS.includes(signal)) child?.kill(signal);
  }
  for (const signal of ENDING_SIGNALS) process.on(signal, onSignal);
  announce();

  // cross-spawn, because on Windows `npm` is a .cmd file that Node will not start.
  const child = file === undefined ? undefined : spawn(file, args, { env, stdio: 'inherit' });
  if (!child) return;
  process.on('SIGUSR2', (signal) => child.kill(signal));
  child.on('error', ({ code }: NodeJS.ErrnoException) => {
    const hint = /\s|=/.test(file!) ? ' Give the command without quotes, and set variables before streamscope.' : '';
    warn(`cannot run "${file}": ${code === 'ENOENT' ? 'no such command' : code}.${hint}`);
    process.exit(code === 'ENOENT' ? 127 : 126);
  });
  child.on('exit', (code, signal) => {
    exitCode = code ?? 128 + constants.signals[signal!];
    if (now() > isStoppingUntil)
      return warn(`the command ended with ${signal ?? `code ${code}`}. The page stays at ${url} until Ctrl-C.`);
    // A shell stops its script only if we die of the signal too.
    if (signal && ENDING_SIGNALS.includes(signal)) process.off(signal, onSignal).kill(process.pid, signal);
    process.exit(exitCode);
  });
}
