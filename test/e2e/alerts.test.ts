import { expect, test } from 'vitest';
import { prometheusApi, seriesAt } from './support/prometheus.ts';
import { compose, eventually, runService } from './support/stack.ts';

test('the rules fire and stay quiet as stack/prometheus/alerts.test.yaml says', async () => {
  const command = ['promtool', 'test', 'rules', '/etc/prometheus/alerts.test.yaml'];
  expect(await compose('exec', '--no-TTY', 'prometheus', ...command)).toContain('SUCCESS');
});

// Those cases make up their series. This shows that a real app's series meet the same conditions.
test('each rule that Prometheus has loaded picks out the model that misbehaves', async () => {
  const scripts = { late: { firstMs: 5100 }, stalls: { texts: ['a', 'b'], gapMs: 7500 }, leave: { fault: 'hang' } };
  async function app({ connect, read }) {
    const { stream } = await connect('openai');
    await read(stream('healthy'));
    const models = ['healthy', 'leave', 'late', 'stalls', 'truncate', 'error-frame', 'refuse'];
    const readOne = (model) => read(stream(model), (_, count) => model === 'leave' && count === 3);
    await Promise.all([...models, ...models, ...models].map(readOne));
  }
  await runService('alerting', app, { scripts });

  async function modelsMeeting({ name, query }) {
    const ours = (await seriesAt(query)).filter(({ labels }) => labels.service_name === 'alerting');
    return [name, ours.map(({ labels }) => labels.gen_ai_request_model).toSorted()];
  }
  await eventually(async () => {
    const rules = (await prometheusApi('rules')).groups.flatMap((group) => group.rules);
    expect(Object.fromEntries(await Promise.all(rules.map(modelsMeeting)))).toEqual({
      LlmFirstTokenSlow: ['late'],
      LlmFirstTokenMissing: ['refuse'],
      LlmStreamsStalling: ['stalls'],
      LlmCallsFailing: ['error-frame', 'refuse'],
      LlmStreamsTruncated: ['truncate'],
    });
  });
});
