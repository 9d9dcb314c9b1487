// `npx streamscope view -- npm run dev`, from the tarball, in a terminal.
import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startServers } from '../support/run-app.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { install, packedTarball } from '../support/tarball.ts';
import { startViewer } from '../support/viewer.ts';

/** Python, since Node has no pseudo-terminal. */
const IN_TERMINAL = ['-c', 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))'];
const CTRL_C = '\x03';
const APP = `
  const body = JSON.stringify({ model: 'm', messages: [], stream: true });
  await (await fetch(process.env.PROVIDER + '/v1/chat/completions', { method: 'POST', body })).text();
  let signals = 0;
  process.on('SIGINT', () => console.log('interrupted', ++signals));
  process.stdin.once('data', () => (console.log('in all', signals), process.exit(5)));
  console.log('terminal:', process.stdin.isTTY, process.stdout.isTTY);`;

const tarball = packedTarball();

test('the tarball has a viewer, whose command keeps the terminal and gets each Ctrl-C once', async () => {
  const scratch = scratchDirectory({
    'package.json': { private: true, scripts: { dev: 'node app.mjs' } },
    'app.mjs': APP,
  });
  const cwd = join(scratch, 'my "own" app');
  mkdirSync(cwd);
  for (const file of ['package.json', 'app.mjs']) renameSync(join(scratch, file), join(cwd, file));
  install(cwd, tarball());
  const servers = await startServers();
  const env = { PROVIDER: servers.url, HOME: process.env.HOME, NO_COLOR: '1', npm_config_update_notifier: 'false' };
  const inTerminal = (...words) =>
    startViewer([], { cwd, env, program: 'python3', launch: [...IN_TERMINAL, ...words] });

  const underNpm = await inTerminal(
    'npx',
    '--no',
    '--',
    'streamscope',
    'view',
    '--port',
    '0',
    '--',
    'npm',
    'run',
    'dev',
  );
  await underNpm.said(/terminal: true true/);
  expect(await underNpm.rowOf(({ model }) => model === 'm')).toMatchObject({ ending: 'finished' });
  expect((await underNpm.ask('/main.js')).status).toBe(200);
  underNpm.child.stdin.write('\n');
  await underNpm.said(/the command ended with code 5/);
  underNpm.child.stdin.write(CTRL_C);
  await underNpm.exit;

  // Without npm, which passes signals on and has exit codes of its own.
  const alone = await inTerminal('node_modules/.bin/streamscope', 'view', '--port', '0', '--', 'node', 'app.mjs');
  await alone.said(/terminal: true true/);
  alone.child.stdin.write(CTRL_C);
  await alone.said(/interrupted 1/);
  await alone.ask('/');
  alone.child.stdin.write('\n');
  expect([await alone.exit, /in all (\d)/.exec(alone.output.stdout)[1]]).toEqual([5, '1']);
  servers.close();
});
