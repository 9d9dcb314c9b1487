import { expect, test } from 'vitest';
import { runNode } from '../support/run-app.ts';

test('the example charges each tenant what the spans of its calls cost', async () => {
  const run = await runNode(() => ['--require', 'streamscope/register', 'examples/tenant-costs.mjs']);
  const costs = run.calls.map((span) => span.attributes['gen_ai.usage.cost.amount']);
  expect(costs).toEqual(Array(3).fill(costs[0]));
  expect(costs[0]).toBeGreaterThan(0);
  expect(run.stdout.trim().split('\n').toSorted()).toEqual([
    `acme: $${(2 * costs[0]).toFixed(6)}`,
    `globex: $${costs[0].toFixed(6)}`,
  ]);
  expect(run).toMatchObject({ exit: 0, stderr: '' });

  const withoutPreload = await runNode(() => ['examples/tenant-costs.mjs']);
  expect(withoutPreload).toMatchObject({ exit: 0, stderr: '', exports: [] });
  expect(withoutPreload.stdout.split('\n').toSorted()).toEqual(run.stdout.split('\n').toSorted());
});
