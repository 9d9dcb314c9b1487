// One variant's server, with its own provider, load generator and sink. Those three run here, in the parent.
import assert from 'node:assert';
import { join } from 'node:path';
import { startChild } from '../processes.mjs';
import { CLIENTS } from '../scenarios.mjs';
import { startSink } from '../sink.mjs';
import { checkSpans } from './expected-spans.mjs';
import { createLoad } from './load.mjs';
import { startProvider } from './provider.mjs';

export const APP_FILE = join(import.meta.dirname, 'app.cjs');
/** Connections must outlast the other variants' turns, or some rounds would pay for new ones. */
const keepAliveTimeout = 600_000;

export async function startServer(row, name, { flags, appFile }) {
  const variant = row.variants[name];
  const sink = await startSink();
  const provider = await startProvider({ keepAliveTimeout, encoding: row.encoding });
  const input = {
    ...variant,
    appFile,
    keepAliveTimeout,
    framework: row.framework,
    promptBytes: row.promptBytes,
    model: CLIENTS[row.client].model,
  };
  const { ask, end } = startChild(variant, sink, { entry: 'server.cjs', flags, url: provider.url, input });
  const load = createLoad(row, await ask('port'), provider);
  let calls = 0;
  let exportsInRounds;

  function serve(work, inTurn) {
    calls += work.calls;
    return load.run(work, inTurn);
  }

  /** Gives the µs of the server's CPU since its last round, export included. */
  async function endRound() {
    const cpu = await ask('endRound');
    exportsInRounds = sink.traceExports();
    return cpu;
  }

  async function stop() {
    load.close();
    provider.close();
    await end();
    const { spans, hasMetrics } = sink.close();
    if (variant.silent) assert(spans.length === 0, `${name} exported spans`);
    else {
      checkSpans(name, row.spans[name], spans, calls);
      assert(sink.traceExports() === exportsInRounds, `${name} exported spans after its last round had ended`);
      assert(hasMetrics, `${name} exported no metrics`);
    }
    return { name, calls, spans };
  }

  return { name, ask, serve, endRound, stop };
}
