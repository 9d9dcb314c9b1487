import { cpus, loadavg, totalmem } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { MEASURES, OUT } from './measures.mjs';
import { LEGEND, markdown, TABLES } from './report.mjs';
import { BARE, HEADLINE, OURS, WIDE } from './scenarios.mjs';

const USAGE = `npm run bench -- [wide] [row ...] [options]

A row is picked by its name or by a part of it, such as chunk, openai or chunk/openai.

  --sets N     fresh sets of processes for each row; more of these narrow an interval most
  --rounds N   rounds in each set
  --control    run a second bare client in our place, to see the noise alone
  --profile    write a profile of our variant's main thread to bench/out/, in place of the table
  --help`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    sets: { type: 'string' },
    rounds: { type: 'string' },
    control: { type: 'boolean' },
    profile: { type: 'boolean' },
    help: { type: 'boolean' },
  },
});
const isWide = positionals[0] === 'wide';
const [rows, table, filters] = isWide
  ? [WIDE, TABLES.wide, positionals.slice(1)]
  : [HEADLINE, TABLES.headline, positionals];

function usage(mistake) {
  (mistake ? console.error : console.log)(`${mistake ?? USAGE}\n\nRows: ${Object.keys(rows).join(' ')}`);
  process.exit(mistake ? 2 : 0);
}

function countOption(name) {
  if (options[name] === undefined) return undefined;
  if (!/^[1-9]\d*$/.test(options[name])) usage(`--${name} takes a whole number, 1 or more.`);
  return { [name]: Number(options[name]) };
}

function planOf(name) {
  const row = { ...rows[name], ...countOption('sets'), ...countOption('rounds') };
  const ours = options.control ? BARE : { ...OURS, ...row.ours };
  const { peer, peerBare } = row;
  const variants = { bare: BARE, ours, ...(peer && { peer }), ...(peerBare && { peerBare }) };
  if (!options.profile) return { ...row, variants };
  return { ...row, variants: { ours }, sets: 1, profile: join(OUT, `${name.replace('/', '-')}.cpuprofile`) };
}

if (options.help) usage();
const matches = (name, filter) => `/${name}/`.includes(`/${filter}/`);
const unknown = filters.find((filter) => !Object.keys(rows).some((name) => matches(name, filter)));
if (unknown) usage(`No row is named ${unknown}.`);
const names = Object.keys(rows)
  .filter((name) => filters.length === 0 || filters.some((filter) => matches(name, filter)))
  // These rows have neither a bare client nor a load to profile.
  .filter((name) => rows[name].measure !== 'accuracy' || !(options.control || options.profile));

console.log(
  `Node ${process.version}, ${process.platform} ${process.arch}, ${cpus().length} × ${cpus()[0].model}, ` +
    `${Math.round(totalmem() / 2 ** 30)} GiB, load ${loadavg()[0].toFixed(2)} at the start\n`,
);
const results = [];
for (const name of names) {
  const plan = planOf(name);
  const start = performance.now();
  try {
    const lines = await MEASURES[plan.measure](plan);
    if (plan.profile) console.log(plan.profile);
    else results.push(...table.rowsOf(lines, plan).map((cells) => ({ Row: name, ...cells })));
  } catch (error) {
    results.push({ Row: name, Unit: 'FAILED' });
    process.exitCode = 1;
    console.error(error);
  }
  console.error(`${name}: ${Math.round((performance.now() - start) / 1000)} s`);
}
if (results.length > 0) console.log(`\n${markdown(table.columns, results)}\n\n${LEGEND}`);
// A failed row leaves its servers open. Its processes end when we do.
process.stdout.write('', () => process.exit());
