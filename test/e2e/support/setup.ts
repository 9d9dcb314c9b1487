// Starts the Collector, Jaeger and Prometheus from the files that users run, apart from any stack of theirs.
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:net';
import { DockerComposeEnvironment, Wait } from 'testcontainers';
import { listen, ROOT } from '../../support/run-app.ts';
import { COMPOSE_FILES, requireDocker, run } from './docker.ts';

const PORT_NAMES = ['OTLP_GRPC', 'OTLP_HTTP', 'HEALTH', 'JAEGER', 'PROMETHEUS', 'OLD_PROMETHEUS'];

async function freePort() {
  const server = createServer();
  const url = await listen(server);
  server.close();
  return new URL(url).port;
}

export default async function setup({ provide }) {
  await requireDocker();
  await run(process.execPath, ['scripts/build.mjs']);

  // Chosen here, because a port that Docker chose would change when its container restarts.
  const ports = new Set();
  while (ports.size < PORT_NAMES.length) ports.add(await freePort());
  const env = Object.fromEntries([...ports].map((port, index) => [`STACK_${PORT_NAMES[index]}_PORT`, port]));
  const project = `streamscope-e2e-${randomBytes(4).toString('hex')}`;

  const stack = await new DockerComposeEnvironment(ROOT, COMPOSE_FILES)
    .withProjectName(project)
    .withEnvironment(env)
    // The default strategy runs a shell in the container, and the Collector's image has none.
    .withDefaultWaitStrategy(Wait.forLogMessage(/Everything is ready|Server is ready/))
    .withStartupTimeout(120_000)
    .up(['collector', 'jaeger', 'prometheus', 'old-prometheus']);
  provide('stack', { project, env });
  return () => stack.down();
}
