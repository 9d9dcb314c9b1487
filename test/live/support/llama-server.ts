// A real llama.cpp server on loopback. Its log gives the figures to compare with, by a way that streamscope never reads.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { inject, vi } from 'vitest';

/** The server answers under a name that the price table knows, so that a table price would show. */
export const SERVED_MODEL = 'gpt-4o-mini';

const FLAGS = [
  ['--host', '127.0.0.1', '--port', '0', '--offline', '--no-ui'],
  ['--alias', SERVED_MODEL, '--threads', '1', '--temp', '0'],
].flat();

const WAIT = { timeout: 60_000, interval: 20 };
const LISTENING = /server is listening on (\S+)\n/;
/** A line starts with the server's age, as minutes, seconds, milliseconds and microseconds. */
const LAUNCH = /^(\d+)\.(\d+)\.(\d+\.\d+) .*\| task (\d+) \| processing task/gm;

/**
 * What the log says of each request that the server has taken up, in that order. One that it did not finish has no
 * timings, and one that it has not let go has no `heldTokens`.
 */
function tasksIn(log) {
  return [...log.matchAll(LAUNCH)].map(([, minutes, seconds, milliseconds, id]) => {
    const numbers = (pattern) => new RegExp(pattern).exec(log)?.slice(1).map(Number) ?? [];
    const phase = String.raw`eval time = +([\d.]+) ms / +(\d+) tokens.*`;
    const [promptMs, promptTokens, generationMs, outputTokens] = numbers(
      `task ${id} \\| \nprompt ${phase}\n +${phase}`,
    );
    const [heldTokens] = numbers(`task ${id} \\| stop processing: n_tokens = (\\d+),`);
    // The slot holds the whole prompt, and all of the output but its last token.
    const inputTokens = heldTokens - (outputTokens - 1);
    return {
      launchedAt: minutes * 60_000 + seconds * 1000 + Number(milliseconds),
      heldTokens,
      wasCancelled: log.includes(`cancel task, id_task = ${id}\n`),
      ...(outputTokens && {
        promptMs,
        generationMs,
        inputTokens,
        cachedTokens: inputTokens - promptTokens,
        outputTokens,
      }),
    };
  });
}

/** Runs `work({ url, pid, tasks })` against a new server, so with an empty cache. `await tasks(n)` waits for the first n to end. */
export async function withLlamaServer(flags, work) {
  const { program, model } = inject('llama');
  // No LLAMA_ARG_* variable of the user's may reach it.
  const server = spawn(program, ['--model', model, ...FLAGS, ...flags], { env: {} });
  const closed = once(server, 'close');
  // It can hang on SIGTERM.
  const kill = () => server.kill('SIGKILL');
  process.once('exit', kill);

  let log = '';
  for (const output of [server.stdout, server.stderr]) output.setEncoding('utf8').on('data', (text) => (log += text));
  const logged = (what, find) =>
    vi.waitFor(() => {
      const found = find();
      if (!found) throw new Error(`llama-server did not log ${what}:\n${log}`);
      return found;
    }, WAIT);
  const tasks = (count) =>
    logged(`the end of ${count} requests`, () => {
      const ended = tasksIn(log).filter(({ heldTokens }) => heldTokens !== undefined);
      return ended.length >= count && ended;
    });

  try {
    const [, url] = await logged('its address', () => LISTENING.exec(log));
    return await work({ url, pid: server.pid, tasks });
  } finally {
    process.off('exit', kill);
    kill();
    await closed;
  }
}
