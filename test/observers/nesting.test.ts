// Random nestings of nodes, fan-outs and branches, run for real and compared with a model of their scopes.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';

const { program } = fc.letrec((tie) => {
  const children = fc.array(tie('program'), { minLength: 1, maxLength: 3 });
  return {
    program: fc.oneof(
      { maxDepth: 4, depthSize: 'large' },
      fc.record({ kind: fc.constantFrom('whole', 'stream', 'fail'), turns: fc.nat(3) }),
      fc.record({ kind: fc.constant('node'), attempt: fc.option(fc.nat(2)), children }),
      fc.record({ kind: fc.constant('fanOut'), children }),
      fc.record({ kind: fc.constant('parallel'), children }),
    ),
  };
});

/** Every step has its path in the program as its name, and a call asks for a model of that name. */
async function app(tools) {
  const { connect, require, read, input } = tools;
  const { setImmediate: nextTurn } = require('node:timers/promises');
  const api = await require('../observers/recorder.cjs')(tools);
  const { whole, stream } = await connect('openai');

  async function run({ kind, turns = 0, attempt, children }, path) {
    for (let turn = 0; turn < turns; turn++) await nextTurn();
    const child = (index) => run(children[index], `${path}.${index}`);
    const forked = (index) => (api.setInvocationMetadata({ fork: `${path}.${index}` }), child(index));
    if (kind === 'whole') return whole(path);
    if (kind === 'stream') return read(stream(path));
    if (kind === 'fail') return read(stream(path, AbortSignal.abort()));
    if (kind === 'fanOut') return api.fanOut(children.keys(), forked);
    if (kind === 'parallel')
      return api.parallel(Object.fromEntries(children.map((_, index) => [`${path}.${index}`, () => forked(index)])));
    return api.withNode(path, { attemptIndex: attempt ?? undefined }, async () => {
      for (const index of children.keys()) await child(index);
    });
  }

  const logs = input.map(() => ({ events: [], overlaps: 0, isBusy: false }));
  let count = 0;
  api.observe(
    async (event) => {
      const log = logs[event.invocation_id];
      log.overlaps += Number(log.isBusy);
      log.isBusy = true;
      for (let turn = count++ % 3; turn > 0; turn--) await nextTurn();
      log.events.push(event);
      log.isBusy = false;
    },
    { tokens: true, includeMetadata: true },
  );
  await Promise.all(input.map((each, id) => api.withInvocation({ invocationId: String(id) }, () => run(each, 'p'))));
  await api.drain({ timeout: 40_000 });
  return logs;
}

const STEPS = {
  whole: ['llm.completion'],
  stream: [...Array(5).fill('llm.token'), 'llm.completion'],
  fail: ['llm.failed'],
};
const OUTERMOST = {
  namespace: [],
  attempt_index: 0,
  fan_out_index: null,
  branch_name: null,
  caller_invocation_metadata: {},
};

/** Checks the events of one step, and gives their positions in the log. */
function check(events, { kind, attempt, children }, path, place) {
  function own(steps, expected) {
    const positions = [...events.keys()].filter((at) => (events[at].model ?? events[at].node_name) === path);
    expect(positions.map((at) => events[at].phase ?? events[at].type)).toEqual(steps);
    for (const at of positions) {
      expect(Object.fromEntries(Object.keys(expected).map((key) => [key, events[at][key]]))).toEqual(expected);
    }
    return positions;
  }
  if (!children) return own(STEPS[kind], place);
  if (kind !== 'node') {
    return children.flatMap((child, index) => {
      const fork = `${path}.${index}`;
      const label = kind === 'fanOut' ? { fan_out_index: index } : { branch_name: fork };
      return check(events, child, fork, { ...place, ...label, caller_invocation_metadata: { fork } });
    });
  }
  const inside = { ...place, namespace: [...place.namespace, path], attempt_index: attempt ?? place.attempt_index };
  const [started, completed] = own(['started', 'completed'], inside);
  const sequence = [
    [started],
    ...children.map((child, at) => check(events, child, `${path}.${at}`, inside)),
    [completed],
  ];
  for (let at = 1; at < sequence.length; at++) {
    expect(Math.max(...sequence[at - 1])).toBeLessThan(Math.min(...sequence[at]));
  }
  return sequence.flat();
}

test('order and scope hold over random nestings that run at once', async () => {
  // A run is a process, so each holds many programs.
  const property = fc.asyncProperty(fc.array(program, { minLength: 25, maxLength: 25 }), async (programs) => {
    const { result: logs } = await runApp(app, { input: programs });
    for (const [id, { events, overlaps }] of logs.entries()) {
      expect(overlaps).toBe(0);
      expect(check(events, programs[id], 'p', OUTERMOST)).toHaveLength(events.length);
    }
  });
  // The limit is there to report a failure that is still shrinking before the test times out.
  await fc.assert(property, { numRuns: 2, interruptAfterTimeLimit: 110_000, markInterruptAsFailure: true });
});
