// Starts the measured processes, and checks what each one exported.
import assert from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { CLIENTS } from './scenarios.mjs';
import { countTraces, figure, startSink } from './sink.mjs';

const ROOT = join(import.meta.dirname, '..');

/** Nothing of our own environment is passed on. `ended` rejects unless the process exits with 0. */
export function startNode({ preload = [], env }, sink, args, options) {
  const flags = preload.flatMap((name) => ['--require', name]);
  const child = spawn(process.execPath, [...flags, ...args], {
    cwd: ROOT,
    env: { PATH: process.env.PATH, ...sink.env, ...env },
    stdio: ['ignore', 'ignore', 'inherit'],
    ...options,
  });
  const ended = once(child, 'exit').then(([code, signal]) => assert(code === 0, `node exited with ${code ?? signal}`));
  return { child, ended };
}

/** A long-lived process that runs `entry` of child/. `ask` runs one of its commands, and `end` lets it exit. */
export function startChild(variant, sink, { entry, flags = [], format = 'cjs', url = sink.url, input }) {
  const app = `(tools) => tools.require('../../bench/child/${entry}')(tools)`;
  const args = [...flags, `test/support/app.${format}`, app, JSON.stringify({ url, input })];
  const options = { stdio: ['ignore', 'ignore', 'inherit', 'ipc'], serialization: 'advanced' };
  const { child, ended } = startNode(variant, sink, args, options);

  async function ask(...command) {
    child.send(command);
    const [{ answer }] = await Promise.race([once(child, 'message'), ended]);
    return answer;
  }

  return { ask, end: () => (child.disconnect(), ended) };
}

/** A process of one variant that calls a client. `ask` runs a command of child/main.cjs. */
export async function startSubject(row, name, { flags, scripts } = {}) {
  const variant = row.variants[name];
  const sink = await startSink(scripts);
  const { client, whole, concurrency, format, promptBytes } = row;
  const input = {
    ...variant,
    client,
    whole,
    concurrency,
    promptBytes,
    model: CLIENTS[client].model,
    overHttp: Boolean(scripts),
  };
  const { ask, end } = startChild(variant, sink, { entry: 'main.cjs', flags, format, input });

  async function stop() {
    const calls = await ask('callCount');
    await end();
    const { spans, hasMetrics } = sink.close();
    // Each call is a trace of its own.
    const roots = countTraces(spans);
    if (variant.silent || variant.unsampled) assert(spans.length === 0, `${name} exported spans`);
    else if (name === 'peer')
      assert(roots > 0 && roots <= calls, `the peer exported ${roots} traces for ${calls} calls`);
    else {
      assert(roots === calls, `${name} exported ${roots} traces for ${calls} calls`);
      const measured = spans.filter((span) => figure(span, 'ttft_ms') !== undefined).length;
      assert(whole || measured >= calls, `${name} measured ${measured} of ${calls} streams`);
    }
    if (name === 'ours' && !variant.silent) assert(hasMetrics, 'ours exported no metrics');
    return { name, calls, spans };
  }

  return { name, ask, stop };
}
