// How `streamscope view` starts, runs a command and ends.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { incidentsApp, INCIDENT_SCRIPTS } from '../support/incidents-app.ts';
import { runNode, startServers } from '../support/run-app.ts';
import { CLI, commandFor, startViewer } from '../support/viewer.ts';

const script = (source) => [process.execPath, '-e', source];
const view = (...words) => runNode(() => [CLI, 'view', ...words]);

test("the command has the viewer's input and output, the page outlives it, and its exit code is the viewer's", async () => {
  const viewer = await startViewer(
    script(`process.stdin.once('data', (line) => (console.log('got', String(line)), process.exit(7)))`),
  );
  viewer.child.stdin.write('hello');
  await viewer.said(/the command ended with code 7\. The page stays at http/);
  expect((await viewer.ask('/')).status).toBe(200);
  expect([await viewer.stop(), viewer.output.stdout]).toEqual([7, 'got hello\n']);
});

test('a command that dies by itself gives the code that a shell would', async () => {
  const viewer = await startViewer(script(`process.kill(process.pid, 'SIGKILL')`));
  await viewer.said(/ended with SIGKILL/);
  expect(await viewer.stop()).toBe(137);
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('%s goes to the command, whose shutdown is waited for', async (signal) => {
  const handler = `process.on('${signal}', () => process.stdin.once('data', () => process.exit(3)) && console.log('leaving'))`;
  const viewer = await startViewer(script(`${handler}; setInterval(() => {}, 1000); console.log('ready')`));
  await viewer.said(/^ready/m);
  viewer.child.kill(signal);
  await viewer.said(/^leaving/m);
  expect((await viewer.ask('/')).status).toBe(200);
  viewer.child.stdin.write('now');
  expect(await viewer.exit).toBe(3);
});

test('a signal that kills the command kills the viewer', async () => {
  const viewer = await startViewer(script(`setInterval(() => {}, 1000); console.log('ready')`));
  await viewer.said(/^ready/m);
  expect(await viewer.stop('SIGINT')).toBe('SIGINT');
});

test("the command's OTLP goes to the viewer alone, and its other settings stand", async () => {
  const servers = await startServers({ scripts: INCIDENT_SCRIPTS });
  const env = {
    ...servers.env,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${servers.url}/otlp/v1/traces`,
    OTEL_TRACES_SAMPLER: 'always_off',
    OTEL_SERVICE_NAME: 'shop',
    NODE_OPTIONS: '--require streamscope/register --title=kept',
    STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'off',
  };
  const viewer = await startViewer(commandFor(incidentsApp, servers), { env });
  viewer.child.stdin.write('direct\n');
  const { path, calls } = await viewer.rowOf(({ title }) => title === 'POST /direct');
  const { lacksChunkEvents, spans } = await viewer.api(path);
  viewer.child.stdin.end();
  await viewer.said(/ended with code 0/);
  await viewer.stop();
  servers.close();
  expect([calls.length, lacksChunkEvents, spans[0].service]).toEqual([1, true, 'shop']);
  expect(servers.exports.filter(({ body }) => body.includes('gen_ai'))).toEqual([]);
});

test('with no command it listens until it is stopped, and says where to send', async () => {
  const viewer = await startViewer();
  await viewer.said(/OTEL_EXPORTER_OTLP_ENDPOINT=http:\/\/127\.0\.0\.1:\d+/);
  expect(await viewer.stop()).toBe(0);
});

test('the command may follow without --, and keeps options that look like ours', async () => {
  const launch = [
    CLI,
    'view',
    '--port=0',
    ...script('console.log(process.argv.slice(1).join())'),
    '--',
    '--port',
    '--help',
  ];
  const viewer = await startViewer([], { launch });
  await viewer.said(/ended with code 0/);
  expect([await viewer.stop(), viewer.output.stdout]).toEqual([0, '--port,--help\n']);
});

test('a port in use gives the fix, and runs nothing', async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  const { port } = taken.address();
  const run = await view('--port', String(port), '--', ...script(`console.log('ran')`));
  taken.close();
  expect([run.exit, run.stdout]).toEqual([1, '']);
  expect(run.stderr).toMatch(new RegExp(`port ${port} is in use.*--port \\d+`));
});

test.each([
  [['--port', 'abc'], 2, /--port needs a number/],
  [['--port', '70000'], 2, /--port needs a number/],
  [['--port'], 2, /--port needs a number/],
  [['--prot', '1'], 2, /no option --prot/],
  [['--port', '0', '--', 'no-such-command'], 127, /cannot run "no-such-command": no such command/],
  [['--port', '0', '--', 'npm run dev'], 127, /without quotes/],
])('view %j is refused with the cause', async (words, exit, message) => {
  expect(await view(...words)).toMatchObject({ exit, stderr: expect.stringMatching(message) });
});
