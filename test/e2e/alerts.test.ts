import { expect, test } from 'vitest';
import { SERVERS } from './support/prometheus.ts';
import { compose, eventually, runService } from './support/stack.ts';

test.each(['/etc/prometheus/alerts.test.yaml', '/portable/alerts.test.yaml', '/portable/counting.test.yaml'])(
  'the rules fire and stay quiet as %s says',
  async (cases) => {
    expect(await compose('exec', '--no-TTY', 'prometheus', 'promtool', 'test', 'rules', cases)).toContain('SUCCESS');
  },
);

test('the server of the portable rules refuses `anchored`', async () => {
  const query = 'increase(up[5m] anchored)';
  await expect(SERVERS.anchored.query(query)).resolves.toEqual([]);
  await expect(SERVERS.portable.query(query)).rejects.toThrow('parse error');
});

// Those cases make up their series. This shows that a real app's series meet the same conditions.
test('each rule that Prometheus has loaded picks out the model that misbehaves', async () => {
  const scripts = {
    late: { firstMs: 6000 },
    stalls: { texts: ['a', 'b'], gapMs: 7500 },
    leave: { fault: 'hang' },
    limited: { status: 429 },
  };
  async function app({ connect, read, sleep }) {
    const { stream } = await connect('openai');
    await read(stream('healthy'));
    const models = ['healthy', 'leave', 'late', 'stalls', 'truncate', 'error-frame', 'refuse', 'limited'];
    const readOne = (model) => read(stream(model), (_, count) => model === 'leave' && count === 3);
    // More than the three that a rule needs, and apart, since a stream that is read late gives no first-token sample.
    await Promise.all(
      [0, 1, 2, 3, 4, 5].map((round) => sleep(round * 300).then(() => Promise.all(models.map(readOne)))),
    );
  }
  await runService('alerting', app, { scripts });

  const modelsOf = ([alert, series]) => [alert, series.map((labels) => labels.gen_ai_request_model).toSorted()];
  for (const server of Object.values(SERVERS)) {
    await eventually(async () => {
      // A busy machine can hold this process up. incidents.test.ts has that alert.
      const { LlmProcessBlocked: _, ...met } = await server.alertsMetBy('alerting');
      expect(Object.fromEntries(Object.entries(met).map(modelsOf))).toEqual({
        LlmFirstTokenSlow: ['late'],
        LlmFirstTokenMissing: ['limited', 'refuse'],
        LlmStreamsStalling: ['stalls'],
        LlmCallsFailing: ['error-frame', 'limited', 'refuse'],
        LlmStreamsTruncated: ['truncate'],
        LlmRateLimited: ['limited'],
      });
    });
  }
});
