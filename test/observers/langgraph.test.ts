// Real graphs that know nothing of streamscope, with the real ChatOpenAI.
import { beforeAll, describe, expect, test } from 'vitest';
import { langgraph } from '../../src/instrumentation/frameworks/langgraph/library.ts';
import { runApp } from '../support/run-app.ts';
import { CANARY } from '../support/wires/sse.ts';
import { completions, failures, nodeEnds, outline, tokens } from './events.ts';

const scripts = { flaky: [{ status: 503 }, { status: 503 }, {}], 'flaky-inside': [{ status: 503 }, {}] };
const env = { LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false' };

async function app(tools) {
  const { load, require, url, input, read, until, nextTurn, withManualTimeout, CANARY: secret } = tools;
  const { StateGraph, Annotation, Send, Command, MemorySaver, START, interrupt, entrypoint, task } = await load(
    input.module,
  );
  const { ChatOpenAI } = await load('@langchain/openai');
  const { record, observe, withInvocation, withNode } = await require('../observers/recorder.cjs')(tools);
  const seen = { version: require(`${input.module}/package.json`).version };

  const State = Annotation.Root({ log: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) });
  const asks = (model) => async () => {
    const chat = new ChatOpenAI({ model, apiKey: secret, maxRetries: 0, configuration: { baseURL: `${url}/v1` } });
    await chat.invoke(secret);
    return { log: [model] };
  };
  /** Nodes in a row, each given as a function or as `[function, options]`. */
  function row(nodes, options) {
    const builder = new StateGraph(State);
    let previous = START;
    for (const [name, node] of Object.entries(nodes)) {
      builder.addNode(name, ...[node].flat()).addEdge(previous, name);
      previous = name;
    }
    return builder.compile(options);
  }
  const simple = (model) => row({ plan: () => ({}), ask: asks(model) }, { name: 'simple' });
  const note = async (name, body, options) => void (seen[name] = await record(body, options));
  const readAll = async (stream, pick = (chunk) => chunk) => (await read(stream)).chunks.map(pick);

  await note('invoke', () =>
    simple('invoked').invoke({ log: [secret] }, { configurable: { thread_id: 'thread-1' }, metadata: { secret } }),
  );
  await note('stream', () => readAll(simple('fine').stream({})));
  await note('streamEvents', () => readAll(simple('fine').streamEvents({}, { version: 'v2' }), ({ event }) => event));
  await note(
    'messages',
    () => readAll(simple('fine').stream({}, { streamMode: 'messages' }), ([part]) => part.content),
    {
      tokens: true,
    },
  );
  await note('batch', () => simple('fine').batch([{}, {}, {}], { maxConcurrency: 2 }));
  await note('subgraphs', () => row({ asNode: simple('fine'), caller: () => simple('fine').invoke({}) }).invoke({}));
  await note('joined', () =>
    withInvocation({ invocationId: 'request' }, () =>
      withNode('handler', () => simple('fine').invoke({}, { configurable: { thread_id: 7 } })),
    ),
  );

  const retryPolicy = { maxAttempts: 3, initialInterval: 1, jitter: false, logWarning: false };
  await note('retried', () => row({ ask: [asks('flaky'), { retryPolicy }] }).invoke({}));
  await note('retriedSubgraph', () => row({ outer: [row({ ask: asks('flaky-inside') }), { retryPolicy }] }).invoke({}));
  await note('sent', () =>
    new StateGraph(State)
      .addNode('each', simple('fine'))
      .addConditionalEdges(START, () => [0, 1, 2].map(() => new Send('each', {})))
      .compile()
      .invoke({}),
  );
  const branches = (left, right) =>
    new StateGraph(State)
      .addNode({ left, right, join: asks('join') })
      .addEdge(START, 'left')
      .addEdge(START, 'right')
      .addEdge(['left', 'right'], 'join')
      .compile();
  await note('branched', () => branches(asks('left'), simple('right')).invoke({}));
  await note('failed', () => row({ ask: asks('down') }, { name: 'failing' }).invoke({}));

  const approve = () => withNode('wait', () => ({ log: [interrupt(secret)] }));
  const pausing = row({ inner: row({ approve }) }, { checkpointer: new MemorySaver(), name: 'pausing' });
  const thread = { configurable: { thread_id: 'thread-2' } };
  await note('interrupted', async () => [
    (await pausing.invoke({}, thread)).__interrupt__.length,
    await pausing.invoke(new Command({ resume: 'yes' }), thread),
  ]);
  const handsOff = row({ leave: () => new Command({ graph: Command.PARENT, goto: 'target' }) });
  await note('commanded', () =>
    new StateGraph(State)
      .addNode('inner', handsOff, { ends: ['target'] })
      .addNode('target', asks('fine'))
      .addEdge(START, 'inner')
      .compile({ name: 'commanding' })
      .invoke({}),
  );
  const draft = task('draft', asks('fine'));
  await note('functional', () => entrypoint('essay', async () => [await draft(), await draft()]).invoke({}));
  if (input.isNewest) {
    await note('protocol', async () => (await simple('fine').streamEvents({}, { version: 'v3' })).output);
    await note('handled', () => row({ ask: [asks('down'), { errorHandler: asks('fine') }] }).invoke({}));
    const never = () => new Promise(() => {});
    await note('timedOut', () =>
      row({ slow: [never, { timeout: 20 }] })
        .invoke({})
        .catch((error) => error.name),
    );
    await note('stopped', () =>
      withManualTimeout((ms, expire) =>
        row({ slow: [() => (setImmediate(expire), never()), { timeout: 600_000 }] })
          .invoke({}, { signal: AbortSignal.timeout(ms) })
          .catch(() => {}),
      ),
    );
  }

  const controller = new AbortController();
  const aborts = () => (controller.abort(new Error(secret)), new Promise(() => {}));
  await note('aborted', () => row({ aborts }, { name: 'aborted' }).invoke({}, { signal: controller.signal }));

  if (!input.isPatched) return seen;
  const { trace } = await load('@opentelemetry/api');
  const ended = new Set();
  observe((event) => ended.add(`${event.session_id} ${event.node_name}`), { phases: ['completed'] });
  for (const name of ['left', 'dropped', 'left events']) {
    let hasStarted = false;
    const last = async () => ((hasStarted = true), await until(() => ended.has(name)), {});
    let graphSpan;
    const graph = new StateGraph(State)
      .addNode({ first: () => ({}), last })
      // This edge is in no node, so it runs under the span of the graph.
      .addConditionalEdges(START, () => ((graphSpan = trace.getActiveSpan()), 'first'))
      .addEdge('first', 'last')
      .compile({ name });
    const config = { configurable: { thread_id: name } };
    const stream =
      name === 'left events' ? graph.streamEvents({}, { ...config, version: 'v2' }) : await graph.stream({}, config);
    await until(() => hasStarted);
    let isLeft = name === 'dropped';
    const leaving = isLeft || read(stream, () => (isLeft = true));
    await until(() => isLeft).then(() => nextTurn());
    ended.add(name);
    await leaving;
    await until(() => ended.has(`${name} last`) && !graphSpan.isRecording());
  }
  // From here on, any span that is still open would be ended by the exit, after this one.
  withNode('end of the app', () => {});
  return seen;
}

const [oldest, newest] = langgraph.tested;
const ONE_RUN = ['started plan', 'completed plan', 'started ask', 'llm.completion ask', 'completed ask'];
const invocationsOf = ({ events }) =>
  [...new Set(events.map((event) => event.invocation_id))].map((id) =>
    events.filter((event) => event.invocation_id === id),
  );
const placesOf = (recording, field) =>
  completions(recording)
    .map((event) => `${event.namespace.join('/')} ${event[field]}`)
    .toSorted();

describe.each([
  { version: oldest, module: 'langgraph-oldest', format: 'cjs' },
  { version: oldest, module: 'langgraph-oldest', format: 'esm' },
  { version: newest, module: '@langchain/langgraph', format: 'cjs' },
  { version: newest, module: '@langchain/langgraph', format: 'esm' },
])('LangGraph $version, $format', ({ version, module, format }) => {
  const input = { module, isNewest: version === newest };
  let run;
  let seen;
  beforeAll(async () => {
    run = await runApp(app, { scripts, env, format, input: { ...input, isPatched: true } });
    seen = run.result;
  });
  const workflows = (name) => run.spans.filter((span) => span.name === `invoke_workflow ${name}`);
  const traceOf = ({ traceId }) => run.spans.filter((span) => span.traceId === traceId);

  test('the app gets and sends what it does without streamscope', async () => {
    const bare = await runApp(app, { scripts, env, format, input, preload: [] });
    const outcomes = (all) => Object.entries(all).map(([name, { value, thrown }]) => ({ name, value, thrown }));
    const bodies = ({ requests }) => requests.map(({ body }) => JSON.stringify(body)).toSorted();
    expect(seen.version).toBe(version);
    expect(bare.result.invoke).toEqual({ value: { log: [CANARY, 'invoked'] }, events: [] });
    expect(outcomes(seen)).toEqual(outcomes(bare.result));
    expect(bodies(run)).toEqual(bodies(bare));
    expect(run.stderr).toBe(bare.stderr);
  });

  test.each(['invoke', 'stream', 'streamEvents'])('%s is one invocation, with no internal node', (method) => {
    expect(outline(seen[method])).toEqual(ONE_RUN);
    expect(invocationsOf(seen[method])).toHaveLength(1);
  });

  test.runIf(input.isNewest)("a node's own timeout and its graph's deadline are both timeouts", () => {
    const types = run.spans.filter(({ name }) => name === 'slow').map(({ attributes }) => attributes['error.type']);
    expect(types).toEqual(['timeout', 'timeout']);
  });

  test('each input of a batch is an invocation', () => {
    expect(invocationsOf(seen.batch).map((events) => outline({ events }))).toEqual([ONE_RUN, ONE_RUN, ONE_RUN]);
  });

  test('the thread is the session, and the call’s span is under those of its node and its graph', () => {
    expect(completions(seen.invoke)).toMatchObject([
      { session_id: 'thread-1', attempt_index: 0, fan_out_index: null, branch_name: null },
    ]);
    const spans = traceOf(run.callsTo('invoked')[0]);
    const nameOf = (id) => spans.find((span) => span.id === id)?.name;
    expect(Object.fromEntries(spans.map((span) => [span.name, nameOf(span.parentId) ?? null]))).toEqual({
      'invoke_workflow simple': null,
      plan: 'invoke_workflow simple',
      ask: 'invoke_workflow simple',
      'chat invoked': 'ask',
    });
    expect(spans.map((span) => span.attributes['gen_ai.conversation.id'])).toEqual(Array(4).fill('thread-1'));
  });

  test('streamed messages are token events of their node', () => {
    expect(tokens(seen.messages).map((event) => event.node_name)).toEqual(Array(5).fill('ask'));
  });

  test('a subgraph extends the namespace, as a node or called in one', () => {
    expect(placesOf(seen.subgraphs, 'node_name')).toEqual(['asNode/ask ask', 'caller/ask ask']);
    expect(invocationsOf(seen.subgraphs)).toHaveLength(1);
  });

  test('a graph joins an invocation that is open, and gives it its thread', () => {
    expect(completions(seen.joined)).toMatchObject([
      { invocation_id: 'request', namespace: ['handler', 'ask'], session_id: '7' },
    ]);
  });

  test('each try has its index, also inside a subgraph that is retried', () => {
    expect(nodeEnds(seen.retried).map((event) => [event.attempt_index, event.error_category])).toEqual([
      [0, 'provider_unavailable'],
      [1, 'provider_unavailable'],
      [2, null],
    ]);
    expect(failures(seen.retried).map((event) => event.attempt_index)).toEqual([0, 1]);
    expect(placesOf(seen.retried, 'attempt_index')).toEqual(['ask 2']);
    expect(placesOf(seen.retriedSubgraph, 'attempt_index')).toEqual(['outer/ask 1']);
  });

  test('each Send has its index', () => {
    expect(placesOf(seen.sent, 'fan_out_index')).toEqual(['each/ask 0', 'each/ask 1', 'each/ask 2']);
    expect(placesOf(seen.sent, 'branch_name')).toEqual(Array(3).fill('each/ask null'));
  });

  test('nodes of one step are branches', () => {
    expect(placesOf(seen.branched, 'branch_name')).toEqual(['join null', 'left left', 'right/ask right']);
  });

  test('a failure marks the node and the graph', () => {
    expect(traceOf(workflows('failing')[0]).map((span) => span.failed)).toEqual([true, true, true]);
  });

  test('an interrupt and a Command to the parent are not errors', () => {
    expect(seen.interrupted.value).toEqual([1, { log: ['yes'] }]);
    expect(placesOf(seen.commanded, 'node_name')).toEqual(['target target']);
    expect([...nodeEnds(seen.interrupted), ...nodeEnds(seen.commanded)].map((event) => event.error)).toEqual(
      Array(9).fill(null),
    );
    const spans = [...workflows('pausing'), ...workflows('commanding')].flatMap(traceOf);
    expect(spans.map((span) => span.failed)).toEqual(Array(13).fill(false));
  });

  test('an entrypoint and its tasks are nodes', () => {
    expect(placesOf(seen.functional, 'fan_out_index')).toEqual(['essay/draft null', 'essay/draft null']);
  });

  test.runIf(input.isNewest)('an error handler is a node, and streamEvents v3 is an invocation', () => {
    expect(outline(seen.protocol)).toEqual(ONE_RUN);
    expect(completions(seen.handled)).toMatchObject([{ node_name: '__error_handler__ask' }]);
  });

  test('an abort is a cancellation', () => {
    const types = traceOf(workflows('aborted')[0]).map((span) => span.attributes['error.type']);
    expect(types).toEqual(['cancelled', 'cancelled']);
  });

  test.each(['left', 'dropped', 'left events'])('a stream (%s) leaves no span open', (name) => {
    const spans = traceOf(workflows(name)[0]);
    const appEnd = run.spans.find((span) => span.name === 'end of the app');
    expect(spans).toHaveLength(3);
    expect(Math.max(...spans.map((span) => span.end))).toBeLessThan(appEnd.start);
  });

  test('no state, metadata or abort reason is exported', () => {
    expect(run.exports.map(({ body }) => body).join()).not.toContain(CANARY);
  });
});

async function patchesByHand(tools) {
  const library = await tools.load('@langchain/langgraph');
  const { record, LlmStreamInstrumentation } = await tools.require('../observers/recorder.cjs')(tools);
  const instrumentation = new LlmStreamInstrumentation();
  const run = () => record(() => library.entrypoint('main', () => 1).invoke({}));
  const before = await run();
  instrumentation.patch('@langchain/langgraph', library);
  const patched = await run();
  instrumentation.disable();
  return [before, patched, await run()];
}

test('a LangGraph that was imported earlier can be patched by hand, and the patch turned off', async () => {
  const { result } = await runApp(patchesByHand, { env, preload: [] });
  expect(result.map(outline)).toEqual([[], ['started main', 'completed main'], []]);
});
