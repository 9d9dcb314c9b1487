// The agent and the gateway of docs/scaling.md, beside the running stack.
import { join } from 'node:path';
import { ROOT } from '../../support/run-app.ts';
import { run } from './docker.ts';
import { compose, eventually, getJson } from './stack.ts';

/** Runs the stack's Collector image with one of the files in stack/scale, and a queue of its own. */
export function runTier(tier, flags, ...command) {
  const mounts = ['--volume', `${join(ROOT, 'stack/scale')}:/scale:ro`, '--volume', '/queue'];
  const config = `--config=/scale/${tier}.yaml`;
  return compose('run', '--no-TTY', ...mounts, '--env', 'QUEUE_DIR=/queue', ...flags, 'collector', ...command, config);
}

/** Starts a gateway with these settings and an agent before it, and gives the agent's address. `afterwards` is given what removes each. */
export async function startTiers(gatewayEnv, afterwards) {
  async function start(tier, env) {
    const settings = Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]);
    const ports = ['--publish', '127.0.0.1::4318', '--publish', '127.0.0.1::13133'];
    const id = await runTier(tier, ['--detach', ...ports, ...settings]);
    afterwards(() => run('docker', ['rm', '--force', '--volumes', id]));
    const urlOf = async (port) => `http://${await run('docker', ['port', id, port])}`;
    await eventually(async () => getJson(await urlOf('13133')));
    const name = (await run('docker', ['inspect', '--format', '{{.Name}}', id])).slice(1);
    return { name, otlp: await urlOf('4318') };
  }
  const gateway = await start('gateway', gatewayEnv);
  return (await start('agent', { GATEWAY_HOST: gateway.name })).otlp;
}
