// The seven conformance cases of the typed completion event, and those of its failure and token siblings.
import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { completions, failures, nodeEnds, outline, tokens } from './events.ts';

const scripts = {
  plain: { usage: { input: 21, output: 6 } },
  greeting: { texts: ['Good ', 'mor', 'ning'] },
  broken: { texts: ['One ', 'two ', 'three ', 'four'], fault: 'error-frame' },
  thinker: { think: 'Add them.', texts: ['It is ', '4.'] },
};

async function app(tools) {
  const { connect, require, read } = tools;
  const { record, observe, withInvocation, withNode, fanOut, parallel, setInvocationMetadata, LlmCompletionEvent } =
    await require('../observers/recorder.cjs')(tools);
  const { whole, stream } = await connect('openai');
  const ask = (model = 'plain') => withNode('ask', () => whole(model));
  const listen = (open) =>
    record(
      () =>
        withNode('ask', async () => {
          const chunks = [];
          for await (const chunk of await open()) chunks.push(chunk);
        }),
      { tokens: true },
    );
  const askAsUser = () => withInvocation(() => (setInvocationMetadata({ user_id: 'u7' }), ask()));
  const renamesReasoning = async (...args) => {
    const response = await fetch(...args);
    return new Response((await response.text()).replaceAll('reasoning_content', 'reasoning'), response);
  };
  const vllm = await connect('openai', { settings: { fetch: renamesReasoning } });

  const byClass = [];
  const stop = observe((event) => event instanceof LlmCompletionEvent && byClass.push(event));
  const single = await record(() => withInvocation({ invocationId: 'run-1', correlationId: 'request-1' }, ask));
  stop();
  return {
    single,
    byClass,
    optedOut: await record(askAsUser),
    optedIn: await record(askAsUser, { includeMetadata: true }),
    down: await record(() => ask('down')),
    fannedOut: await record(() => withNode('score', () => fanOut(['a', 'b'], () => ask()))),
    branched: await record(() => withNode('race', () => parallel({ fast: ask, slow: ask }))),
    greeting: await listen(() => stream('greeting')),
    unasked: await record(() => read(stream('greeting'))),
    broken: await listen(() => stream('broken')),
    reasoning_content: await listen(() => stream('thinker')),
    reasoning: await listen(() => vllm.stream('thinker')),
  };
}

const IN_ASK = {
  provider: 'openai',
  node_name: 'ask',
  namespace: ['ask'],
  attempt_index: 0,
  fan_out_index: null,
  branch_name: null,
  caller_invocation_metadata: null,
};
const deltas = (recording) => tokens(recording).map((event) => [event.chunk_index, event.delta_kind, event.delta]);

let seen;
beforeAll(async () => {
  seen = (await runApp(app, { scripts })).result;
});

describe('the completion event', () => {
  test('has all 14 fields, filled in from the response and the scope', () => {
    expect(completions(seen.single)).toMatchObject([
      {
        ...IN_ASK,
        invocation_id: 'run-1',
        correlation_id: 'request-1',
        model: 'plain',
        request_id: 'response-1',
        response_id: 'response-1',
        usage: { prompt_tokens: 21, completion_tokens: 6, total_tokens: 27 },
        latency_ms: expect.any(Number),
        finish_reason: 'stop',
      },
    ]);
  });

  test('is told by its class, and has no sentinel beside it', () => {
    expect(seen.byClass).toEqual(completions(seen.single));
    expect(seen.single.events.map((event) => event.node_name)).toEqual(['ask', 'ask', 'ask']);
  });

  test('has metadata only for an observer that opts in', () => {
    expect(completions(seen.optedOut)[0].caller_invocation_metadata).toBeNull();
    expect(completions(seen.optedIn)[0].caller_invocation_metadata).toEqual({ user_id: 'u7' });
  });

  test('is not sent for a failure, which the node reports', () => {
    expect(completions(seen.down)).toEqual([]);
    expect(nodeEnds(seen.down)).toMatchObject([
      { error: 'InternalServerError', error_category: 'provider_unavailable' },
    ]);
  });

  test('tells fan-out instances apart', () => {
    const places = completions(seen.fannedOut).map((event) => [
      event.fan_out_index,
      event.branch_name,
      event.node_name,
    ]);
    expect(places.toSorted()).toEqual([
      [0, null, 'ask'],
      [1, null, 'ask'],
    ]);
  });

  test('tells parallel branches apart', () => {
    const places = completions(seen.branched).map((event) => [event.branch_name, event.fan_out_index, event.node_name]);
    expect(places.toSorted()).toEqual([
      ['fast', null, 'ask'],
      ['slow', null, 'ask'],
    ]);
  });

  test('comes between the start and the end of its node', () => {
    expect(outline(seen.single)).toEqual(['started ask', 'llm.completion ask', 'completed ask']);
  });
});

test('a failure gives one failed event and no other, and still throws', () => {
  expect(seen.down.thrown).toBe('InternalServerError');
  expect(outline(seen.down)).toEqual(['started ask', 'llm.failed ask', 'completed ask']);
  expect(failures(seen.down)).toMatchObject([
    { ...IN_ASK, model: 'down', error_category: 'provider_unavailable', status_code: 503, cancelled: false },
  ]);
});

describe('token events', () => {
  test('come in order before the completion, and share its call id', () => {
    const [completion] = completions(seen.greeting);
    expect(tokens(seen.greeting)).toMatchObject(
      ['Good ', 'mor', 'ning'].map((delta, chunk_index) => ({
        ...IN_ASK,
        model: 'greeting',
        call_id: completion.call_id,
        chunk_index,
        delta_kind: 'content',
        delta,
      })),
    );
    expect(outline(seen.greeting).slice(-3)).toEqual(['llm.token ask', 'llm.completion ask', 'completed ask']);
    expect(completion).toMatchObject({ ...IN_ASK, finish_reason: 'stop', output_content: 'Good morning' });
  });

  test('and their text go only to observers that ask', () => {
    expect(seen.unasked.events).toMatchObject([{ type: 'llm.completion', output_content: null }]);
  });

  test('of a stream that breaks are followed by one failed event', () => {
    expect(seen.broken.thrown).toBe('APIError');
    expect(seen.broken.events.slice(1)).toMatchObject([
      ...['One ', 'two ', 'three '].map((delta, chunk_index) => ({ delta, chunk_index })),
      {
        ...IN_ASK,
        type: 'llm.failed',
        error_category: 'provider_unavailable',
        call_id: tokens(seen.broken)[0].call_id,
      },
      { phase: 'completed', error_category: 'provider_unavailable' },
    ]);
  });

  test.each(['reasoning_content', 'reasoning'])('tell the %s field from content', (field) => {
    expect(deltas(seen[field])).toEqual([
      [0, 'reasoning', 'Add them.'],
      [1, 'content', 'It is '],
      [2, 'content', '4.'],
    ]);
    expect(completions(seen[field])).toMatchObject([{ output_content: 'It is 4.' }]);
  });
});
