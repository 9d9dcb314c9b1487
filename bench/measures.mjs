// Each measure runs a row and gives its lines. A line's `sets` are lists of rounds, and a round has a value per variant.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { build } from 'esbuild';
import { chunk, max, quantile, sum } from 'simple-statistics';
import { bodyOf, turnOf } from './bodies.mjs';
import { longestPauseMs } from './pauses.mjs';
import { startNode, startSubject } from './processes.mjs';
import { APP_FILE, startServer } from './relay/subject.mjs';
import { createTurns } from './relay/turns.mjs';
import { CLIENTS, SHORT } from './scenarios.mjs';
import { countTraces, figure, startSink } from './sink.mjs';

export const OUT = join(import.meta.dirname, 'out');
mkdirSync(OUT, { recursive: true });

/** V8 sizes the young heap by what a process has loaded, so left alone the variants would collect at different rates. */
const SAME_YOUNG_HEAP = ['--min-semi-space-size=16', '--max-semi-space-size=16'];
/** Code that V8 drops while streams are held would be counted against what they hold. */
const EXACT_HEAP = ['--expose-gc', '--no-flush-bytecode'];

async function repeat(count, work) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await work(index));
  return results;
}

/** The order turns with the round, and is reversed after each full turn. */
function orderOf(subjects, round) {
  const order = Math.floor(round / subjects.length) % 2 ? subjects.toReversed() : subjects;
  return order.map((_, place) => order[(round + place) % order.length]);
}

/** One round: each subject runs alone. */
async function inTurn(subjects, round, work) {
  const values = {};
  for (const subject of orderOf(subjects, round)) values[subject.name] = await work(subject);
  return values;
}

/** Sets of one round each, with `pick` of each variant's result. */
const singleRounds = (results, pick) =>
  results.map((result) => [Object.fromEntries(Object.entries(result).map(([name, value]) => [name, pick(value)]))]);

/** Starts a process that calls the row's client, and gives it a body of each of `sizes`. */
function clientStarter(row, sizes, flags) {
  const bodies = [...new Set(sizes)].map((chunks) => bodyOf(row, chunks));
  return async (name) => {
    const subject = await startSubject(row, name, { flags });
    await subject.ask('keep', bodies);
    return subject;
  };
}

/** Runs `work` on each fresh set of warm processes. Also gives, by variant, how much of its telemetry arrived. */
async function inSets(row, { start, warmUp }, work) {
  const tallies = [];
  const sets = await repeat(row.sets, async (set) => {
    const subjects = await Promise.all(
      Object.keys(row.variants).map(async (name) => {
        const subject = await start(name);
        await warmUp(subject);
        return subject;
      }),
    );
    const profiled = row.profile && subjects.find(({ name }) => name === 'ours');
    await profiled?.ask('startProfile');
    const result = await work(subjects, set);
    if (profiled) writeFileSync(row.profile, JSON.stringify(await profiled.ask('stopProfile')));
    for (const { spans, ...counts } of await Promise.all(subjects.map((subject) => subject.stop())))
      tallies.push({
        ...counts,
        roots: countTraces(spans),
        spans: spans.length,
        events: max([0, ...spans.map(({ events }) => events.length)]),
      });
    return result;
  });
  function delivered(name) {
    const all = (count) => tallies.filter((tally) => tally.name === name).map((tally) => tally[count]);
    const calls = sum(all('calls'));
    return { share: sum(all('roots')) / calls, spans: sum(all('spans')) / calls, events: max(all('events')) };
  }
  return { sets, delivered };
}

async function cpuOf({ ask }, { per, chunks, calls }) {
  // Not counted: after another process has run, the first call and export find the caches cold.
  await ask('round', SHORT, 1);
  if (per === 'call') return (await ask('round', chunks, calls)) / calls;
  const short = await ask('round', SHORT, calls);
  return ((await ask('round', chunks, calls)) - short) / (calls * (chunks - SHORT));
}

/** A line for each of the row's loads. `runRound` gives each subject's µs for one round of a load. */
async function cpuLines(row, start, runRound) {
  const { loads, rounds, goal } = row;
  async function warmUp(subject) {
    for (const load of loads) await repeat(load.warmUps, () => runRound([subject], 0, load));
  }
  const { sets, delivered } = await inSets(row, { start, warmUp }, (subjects, set) =>
    repeat(loads.length, (load) => repeat(rounds, (round) => runRound(subjects, set + round, loads[load]))),
  );
  return loads.map(({ per, chunks }, load) => ({
    unit: `µs/${per}`,
    chunks: row.whole ? undefined : chunks,
    sets: sets.map((set) => set[load]),
    delivered,
    goal,
  }));
}

function cpu(row) {
  const sizes = [SHORT, ...row.loads.map(({ chunks }) => chunks)];
  return cpuLines(row, clientStarter(row, sizes, SAME_YOUNG_HEAP), (subjects, round, load) =>
    inTurn(subjects, round, (subject) => cpuOf(subject, load)),
  );
}

async function server(row) {
  const bundle = join(OUT, 'relay-bundle.cjs');
  if (row.bundled) await build({ entryPoints: [APP_FILE], outfile: bundle, bundle: true, platform: 'node' });
  function start(name) {
    const { bundled = row.bundled } = row.variants[name];
    return startServer(row, name, { flags: SAME_YOUNG_HEAP, appFile: bundled ? bundle : APP_FILE });
  }
  return cpuLines(row, start, async (subjects, round, load) => {
    const turns = createTurns(subjects.length);
    await Promise.all(orderOf(subjects, round).map((subject, place) => subject.serve(load, turns[place])));
    return inTurn(subjects, round, async (subject) => (await subject.endRound()) / load.calls);
  });
}

async function heap(row) {
  const { streams, size, goal } = row;
  // Longer than what is read, so that the streams stay open.
  const chunks = size + 20;
  const setUp = {
    start: clientStarter(row, [SHORT, chunks], EXACT_HEAP),
    warmUp: ({ ask }) => ask('round', SHORT, streams),
  };
  // Memory does not depend on what else runs, so the variants need not take turns.
  const { sets, delivered } = await inSets(row, setUp, async (subjects) =>
    Object.fromEntries(
      await Promise.all(subjects.map(async ({ name, ask }) => [name, await ask('hold', chunks, streams, size)])),
    ),
  );
  return [{ unit: 'B/stream', chunks: size, sets: singleRounds(sets, (held) => held), delivered, goal }];
}

async function startup({ variants, file, source, sets, rounds, profile, goal }) {
  const script = join(OUT, file);
  writeFileSync(script, `${source}\nconsole.log(performance.now());\n`);
  const sink = await startSink();
  const flags = profile
    ? ['--cpu-prof', '--cpu-prof-interval=100', `--cpu-prof-dir=${OUT}`, `--cpu-prof-name=${basename(profile)}`]
    : [];
  const subjects = Object.keys(variants).map((name) => ({ name }));
  async function time({ name }) {
    const start = performance.now();
    const { child, ended } = startNode(variants[name], sink, [...flags, script], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const [printed] = await Promise.all([text(child.stdout), ended]);
    return { whole: performance.now() - start, ready: Number(printed) };
  }
  // The first round fills the file cache.
  const [, ...timed] = await repeat(1 + sets * rounds, (round) => inTurn(subjects, round, time));
  sink.close();
  const setsOf = (pick) => chunk(singleRounds(timed, pick).flat(), rounds);
  return [
    { unit: 'ms to exit', sets: setsOf(({ whole }) => whole), goal },
    // Without the time that an SDK takes to shut down.
    { unit: 'ms to last line', sets: setsOf(({ ready }) => ready), goal },
  ];
}

const gapsOf = (times) => times.slice(1).map((time, index) => time - times[index]);
const nearestRank = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

/** There is no warm-up: a process's first calls count too. */
async function accuracy(row) {
  const { client, streams, chunks, firstMs, gapMs, limit } = row;
  const scripts = { [CLIENTS[client].model]: { ...turnOf(client, chunks), firstMs, gapMs } };
  const subject = await startSubject(row, 'ours', { scripts });
  const seen = await repeat(streams, () => subject.ask('time'));
  const spans = (await subject.stop()).spans.toSorted((a, b) => Number(a.start) - Number(b.start));
  const errors = { TTFT: [], 'gap p50': [], 'gap p99': [], 'each gap': [] };
  for (const [index, span] of spans.entries()) {
    const gaps = gapsOf(seen[index]);
    errors.TTFT.push(figure(span, 'ttft_ms') - seen[index][0]);
    errors['gap p50'].push(figure(span, 'inter_chunk_latency_p50_ms') - nearestRank(gaps, 0.5));
    errors['gap p99'].push(figure(span, 'inter_chunk_latency_p99_ms') - nearestRank(gaps, 0.99));
    const texts = span.events.filter((event) => figure(event, 'chars_in_chunk') > 0);
    const recorded = gapsOf(texts.map((event) => figure(event, 'time_since_start_ms')));
    errors['each gap'].push(...recorded.map((gap, place) => gap - gaps[place]));
  }
  return Object.entries(errors)
    .filter(([, list]) => list.length > 0)
    .map(([what, list]) => {
      const [p99, worst] = quantile(list.map(Math.abs), [0.99, 1]);
      return { unit: `ms, ${what} error`, measured: { p99, max: worst }, judged: p99, limit };
    });
}

/** Each set is a fresh process, profiled from its first call until its first full batches have been exported. */
async function pause(row) {
  const { client, load, firstMs, sets, limit } = row;
  const scripts = { [CLIENTS[client].model]: { ...turnOf(client, load.chunks), firstMs } };
  const pauses = await repeat(sets, async () => {
    const subject = await (row.spans
      ? startServer(row, 'ours', { appFile: APP_FILE })
      : startSubject(row, 'ours', { scripts }));
    await subject.ask('startProfile');
    if (row.spans) await subject.serve(load, (step) => step()).then(subject.endRound);
    else await repeat(load.calls, () => subject.ask('time'));
    const profile = await subject.ask('stopProfile');
    if (row.profile) writeFileSync(row.profile, JSON.stringify(profile));
    await subject.stop();
    return longestPauseMs(profile);
  });
  const [median, worst] = quantile(pauses, [0.5, 1]);
  return [{ unit: 'ms, longest pause', measured: { median, max: worst }, judged: median, limit }];
}

export const MEASURES = { cpu, server, heap, startup, accuracy, pause };
