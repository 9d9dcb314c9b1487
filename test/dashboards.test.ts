// What can be checked without Docker. test/e2e runs the queries.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { buildDashboard } from '../dashboards/src/dashboard.ts';
import { generatedFiles } from '../dashboards/src/files.ts';
import { samplesAbove } from '../dashboards/src/promql.ts';
import { INSTRUMENTS } from '../src/semconv/instruments.ts';
import { ROOT } from './support/run-app.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8').replaceAll('\r\n', '\n');

test.each(Object.entries(generatedFiles()))('%s is current (if not, `npm run dashboards`)', (path, text) => {
  expect(read(path)).toBe(text);
});

test('Grafana is given the generated dashboards and nothing else, and opens on one', () => {
  const { volumes, environment } = parse(read('docker-compose.yml')).services.grafana;
  const [{ options }] = parse(read('stack/grafana/dashboards/streamscope.yaml')).providers;
  const [directory] = volumes.map((volume) => volume.split(':')).find(([, target]) => target === options.path);
  const names = readdirSync(join(ROOT, directory));
  expect(names.map((name) => posix.join(directory, name))).toEqual(
    Object.keys(generatedFiles()).filter((path) => path.startsWith('dashboards/json/')),
  );
  expect(names.map((name) => posix.join(options.path, name))).toContain(
    environment.GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH,
  );
});

test('every panel and variable uses a provisioned data source', () => {
  const { datasources } = parse(read('stack/grafana/datasources/streamscope.yaml'));
  const { panels, templating } = buildDashboard('anchored');
  const users = [...panels, ...templating.list].filter(({ type }) => type !== 'row' && type !== 'textbox');
  expect(users.length).toBeGreaterThan(0);
  for (const { datasource } of users) expect(datasources).toContainEqual(expect.objectContaining(datasource));
});

test('the portable dashboard takes the data source that its user picks, and can stand beside the other', () => {
  const { panels, templating, uid } = buildDashboard('portable');
  const [picker, ...variables] = templating.list;
  expect(picker).toMatchObject({ type: 'datasource', name: 'datasource', query: 'prometheus' });
  const users = [...panels, ...variables].filter(({ type }) => type !== 'row' && type !== 'textbox');
  expect(new Set(users.map(({ datasource }) => datasource.uid))).toEqual(new Set(['${datasource}']));
  expect([buildDashboard('anchored').uid, uid]).toEqual(['streamscope', 'streamscope-portable']);
});

test.each(['streamscope.json', 'alerts.yaml'])('the portable %s does without `anchored`', (name) => {
  expect(read(`dashboards/portable/${name}`)).not.toContain('anchored');
});

test('a limit between two bucket bounds is refused, since its query would match nothing', () => {
  expect(() => samplesAbove(4, INSTRUMENTS.ttft, { dialect: 'anchored', where: [], window: '5m', by: [] })).toThrow(
    'not a bucket bound',
  );
});
