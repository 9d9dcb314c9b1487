import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ROOT } from '../../support/run-app.ts';

export const COMPOSE_FILES = ['docker-compose.yml', 'test/e2e/portable/compose.yaml'];

/** Gives the command's output. If it fails, the error's message has all that it printed. */
export async function run(command, args, { env, timeout } = {}) {
  const options = { cwd: ROOT, env: { ...process.env, ...env }, timeout };
  const { stdout } = await promisify(execFile)(command, args, options).catch((error) => {
    throw new Error(`${error.message}${error.stdout ?? ''}`.trim());
  });
  return stdout.trim();
}

export async function requireDocker() {
  const needs = [
    ['a running Docker engine', ['version', '--format', '{{.Server.Version}}']],
    ['the Docker Compose plugin', ['compose', 'version']],
  ];
  for (const [what, args] of needs) {
    await run('docker', args, { timeout: 30_000 }).catch(({ message }) => {
      throw new Error(`The end-to-end tests need ${what}; \`npm test\` does not.\n${message}`);
    });
  }
}
