// `streamscope view`: serves the page, and runs the user's command beside it.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { parseArgs } from 'node:util';
import { warn } from '../../support/log.ts';
import { appEnvironment } from './app-environment.ts';
import { runCommand } from './command.ts';
import { createViewServer } from './server.ts';
import { TraceStore } from './store.ts';

const DEFAULT_PORT = 4318;
const LOOPBACK = '127.0.0.1';
const EXAMPLE = 'streamscope view --port 4319 -- npm run dev';

interface Arguments {
  readonly port: number;
  readonly command: readonly string[];
}

export async function runView(words: string[]): Promise<void> {
  let parsed: Arguments;
  try {
    parsed = parseArguments(words);
  } catch (error) {
    process.exitCode = 2;
    return warn(`${(error as Error).message}. For example: ${EXAMPLE}`);
  }
  const { port, command } = parsed;
  const server = createViewServer(new TraceStore()).listen(port, LOOPBACK);
  try {
    await once(server, 'listening');
  } catch (error) {
    process.exitCode = 1;
    return warn(explainListenError(error as NodeJS.ErrnoException, parsed));
  }
  const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  runCommand(command, appEnvironment(url), url, () => {
    warn(`the page is at ${url}`);
    if (command.length === 0 && port !== DEFAULT_PORT) warn(`run your app with OTEL_EXPORTER_OTLP_ENDPOINT=${url}`);
  });
}

/** The command begins after `--`, or at the first word that is no option: PowerShell and npm swallow a `--`. */
function parseArguments(words: string[]): Arguments {
  const options = { port: { type: 'string' } } as const;
  const { tokens } = parseArgs({ args: words, options, strict: false, tokens: true });
  const end = tokens.find(({ kind }) => kind !== 'option');
  let port = DEFAULT_PORT;
  for (const token of tokens) {
    if (token.kind !== 'option') break;
    if (token.name !== 'port') throw new Error(`view has no option ${token.rawName}`);
    port = /^\d+$/.test(token.value?.trim() ?? '') ? Number(token.value) : NaN;
    if (!(port <= 65_535)) throw new Error('--port needs a number from 0 to 65535');
  }
  return { port, command: end ? words.slice(end.index + (end.kind === 'positional' ? 0 : 1)) : [] };
}

function explainListenError({ code }: NodeJS.ErrnoException, { port, command }: Arguments): string {
  const other = port === DEFAULT_PORT + 1 ? DEFAULT_PORT + 2 : DEFAULT_PORT + 1;
  const endpoint =
    command.length > 0 ? '' : `, and run your app with OTEL_EXPORTER_OTLP_ENDPOINT=http://${LOOPBACK}:${other}`;
  const cause =
    code === 'EADDRINUSE'
      ? `port ${port} is in use, perhaps by a Collector or another streamscope view. Stop that, or choose`
      : `port ${port} cannot be opened (${code}). Choose`;
  return `${cause} another port with --port ${other}${endpoint}`;
}
