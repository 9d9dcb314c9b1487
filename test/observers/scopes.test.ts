import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { CANARY } from '../support/wires/sse.ts';
import { completions, nodeEnds, outline, tokens } from './events.ts';

async function app(tools) {
  const { connect, require, read, collectUntil, CANARY: secret } = tools;
  const api = await require('../observers/recorder.cjs')(tools);
  const { record, withInvocation, withNode, fanOut, parallel, setInvocationMetadata, getInvocationMetadata } = api;
  const { whole, stream } = await connect('openai');
  const registry = await connect('registry');
  const seen = {};

  const ids = { invocationId: 'id-run', correlationId: 'id-request', sessionId: 'id-session', userId: 'id-user' };
  const ask = () => withNode('id-ask', { attemptIndex: 2 }, () => read(registry.stream('scoped')));
  seen.full = await record(() =>
    withInvocation({ ...ids, name: 'checkout', metadata: { secret } }, () =>
      withNode('id-plan', () => parallel({ 'id-left': () => fanOut([0], ask) })),
    ),
  );

  for (const [name, open] of Object.entries({ direct: stream, registry: registry.stream })) {
    seen[name] = await record(
      async () => {
        const opened = await withInvocation({ invocationId: 'caller' }, () => withNode('open', () => open(name)));
        await withInvocation({ invocationId: 'reader' }, () => withNode('read', () => read(opened)));
      },
      { tokens: true, phases: [] },
    );
  }

  const cart = { items: ['tea'] };
  seen.snapshot = await record(
    () =>
      withInvocation({ metadata: { cart, step: 1 } }, async () => {
        const opened = await stream('fine');
        cart.items.push('milk');
        setInvocationMetadata({ step: 2 });
        await read(opened);
        await whole('fine');
        return Object.isFrozen(getInvocationMetadata().cart.items);
      }),
    { includeMetadata: true },
  );
  seen.metadata = await withInvocation({ metadata: { tenant: 'a' } }, async () => {
    withNode('login', () => setInvocationMetadata({ user: 'b' }));
    const instances = await fanOut([1, 2], async (item) => {
      setInvocationMetadata({ item });
      await tools.sleep(1);
      return getInvocationMetadata();
    });
    return { instances, after: getInvocationMetadata() };
  });
  seen.outside = getInvocationMetadata();
  setInvocationMetadata({ lost: true });

  seen.nested = await record(() =>
    withInvocation({ ...ids, invocationId: 'outer' }, () =>
      withNode('a', () => withInvocation({ invocationId: 'inner' }, () => whole('fine'))),
    ),
  );
  seen.values = [
    withNode('sync', () => 1),
    await withInvocation(undefined, async () => 2),
    await fanOut(new Set(['a', 'b']), (item, index) => item + index),
    await parallel({ x: () => 1, y: async () => 2 }),
    // oxlint-disable-next-line unicorn/no-thenable -- as a query builder is
    await withInvocation({ metadata: { lazy: true } }, () => ({ then: (resolve) => resolve(getInvocationMetadata()) })),
  ];
  const ownError = Object.assign(new RangeError(secret), { status: 503, code: 'ECONNREFUSED' });
  seen.thrown = await record(() =>
    withNode('database', async () => {
      await whole('down').catch(() => {});
      throw ownError;
    }).catch((error) => error === ownError),
  );
  seen.thrownAtOnce = await record(() => withNode('parse', () => JSON.parse(secret)));

  let hasEnded = false;
  api.observe((event) => (hasEnded ||= event.node_name === 'forgotten'), { phases: ['completed'] });
  void withNode('forgotten', () => new Promise(() => {}));
  await collectUntil(() => hasEnded);
  return seen;
}

let run;
let seen;
beforeAll(async () => {
  run = await runApp(app, { nodeArgs: ['--expose-gc'] });
  seen = run.result;
});
const spanNamed = (name) => run.spans.find((span) => span.name === name);
const parentOf = (span) => run.spans.find(({ id }) => id === span.parentId);

describe('a call in nested scopes', () => {
  test('has them all on its event', () => {
    expect(completions(seen.full)).toMatchObject([
      {
        invocation_id: 'id-run',
        correlation_id: 'id-request',
        session_id: 'id-session',
        user_id: 'id-user',
        node_name: 'id-ask',
        namespace: ['id-plan', 'id-ask'],
        attempt_index: 2,
        fan_out_index: 0,
        branch_name: 'id-left',
      },
    ]);
  });

  test('has them all on its spans', () => {
    const [call] = run.callsTo('scoped');
    for (const span of [call, parentOf(call)]) {
      expect(span.attributes).toMatchObject({
        'streamscope.invocation.id': 'id-run',
        'streamscope.correlation.id': 'id-request',
        'gen_ai.conversation.id': 'id-session',
        'user.id': 'id-user',
        'streamscope.node.name': 'id-ask',
        'streamscope.node.namespace': ['id-plan', 'id-ask'],
        'streamscope.node.attempt_index': 2,
        'streamscope.node.fan_out_index': 0,
        'streamscope.node.branch_name': 'id-left',
      });
    }
  });

  test('is under a span for each node and for the invocation', () => {
    const names = [];
    for (let span = run.callsTo('scoped')[0]; span; span = parentOf(span)) names.push(span.name);
    expect(names).toEqual(['chat scoped', 'gen_ai.streamText', 'id-ask', 'id-plan', 'invoke_workflow checkout']);
  });

  test('has none of them on a metric', () => {
    expect(run.count('gen_ai.client.operation.duration', { 'gen_ai.request.model': 'scoped' })).toBe(1);
    expect(JSON.stringify(run.metrics)).not.toMatch(/"id-|checkout|streamscope\.(node|invocation)/);
  });
});

test('neither metadata nor a node’s error text is exported', () => {
  expect(spanNamed('database')).toMatchObject({ failed: true, attributes: { 'error.type': 'RangeError' } });
  expect(run.exports.map(({ body }) => body).join()).not.toContain(CANARY);
});

test.each(['direct', 'registry'])('a %s stream keeps the scope of its call wherever it is read', (name) => {
  expect(tokens(seen[name])).toHaveLength(5);
  expect(seen[name].events).toMatchObject(
    Array.from({ length: 6 }, () => ({ invocation_id: 'caller', namespace: ['open'] })),
  );
  expect(run.callsTo(name)[0].attributes['streamscope.node.name']).toBe('open');
});

test('metadata on an event is a deep, frozen snapshot from the time of the call', () => {
  expect(seen.snapshot.value).toBe(true);
  expect(seen.snapshot.events.map((event) => event.caller_invocation_metadata)).toEqual([
    { cart: { items: ['tea'] }, step: 1 },
    { cart: { items: ['tea'] }, step: 2 },
  ]);
});

test('metadata set in a node lasts, and metadata set in a fan-out instance stays there', () => {
  const shared = { tenant: 'a', user: 'b' };
  expect(seen.metadata).toEqual({ instances: [1, 2].map((item) => ({ ...shared, item })), after: shared });
});

test('outside an invocation there is no metadata, and setting some warns', () => {
  expect(seen.outside).toEqual({});
  expect(run.stderr).toBe('streamscope: setInvocationMetadata has no effect outside withInvocation.\n');
});

test('an invocation inside another starts afresh, and inherits its ids', () => {
  expect(completions(seen.nested)).toMatchObject([
    { invocation_id: 'inner', namespace: [], correlation_id: 'id-request', session_id: 'id-session' },
  ]);
});

test('scopes return what their bodies do', () => {
  expect(seen.values).toEqual([1, 2, ['a0', 'b1'], { x: 1, y: 2 }, { lazy: true }]);
});

test('a node throws its own error on, and that is not blamed on a provider', () => {
  expect(seen.thrown.value).toBe(true);
  expect(nodeEnds(seen.thrown)).toMatchObject([{ error: 'RangeError', error_category: null }]);
  expect(seen.thrownAtOnce.thrown).toBe('SyntaxError');
  expect(outline(seen.thrownAtOnce)).toEqual(['started parse', 'completed parse']);
});

test('a node whose promise can never settle is ended when that is collected', () => {
  expect(spanNamed('forgotten').attributes['error.type']).toBe('cancelled');
});
