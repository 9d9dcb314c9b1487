import dns from 'node:dns';
import { afterEach, expect, test, vi } from 'vitest';
import { addressesOf } from '../../src/sdk/export/lookup.ts';

const at = (address) => [{ address, family: 4 }];

afterEach(() => void vi.useRealTimers().restoreAllMocks());

test('a name keeps its last good answer while look-ups are slow or failing, but not once it is gone', async () => {
  vi.useFakeTimers();
  const asked = [];
  vi.spyOn(dns, 'lookup').mockImplementation((_host, _options, done) => void asked.push(done));
  const answered = (...answer) => {
    const addresses = addressesOf('collector.test');
    asked.pop()(...answer);
    return addresses.finally(() => vi.advanceTimersByTimeAsync(0));
  };
  expect(await answered(null, at('127.0.0.2'))).toEqual(at('127.0.0.2'));

  const slow = Promise.all([addressesOf('collector.test'), addressesOf('collector.test')]);
  await vi.advanceTimersByTimeAsync(100);
  expect([await slow, asked.length]).toEqual([[at('127.0.0.2'), at('127.0.0.2')], 1]);

  expect(await answered(null, at('127.0.0.3'))).toEqual(at('127.0.0.3'));
  expect(await answered({ code: 'EAI_AGAIN' })).toEqual(at('127.0.0.3'));
  await expect(answered({ code: 'ENOTFOUND' })).rejects.toEqual({ code: 'ENOTFOUND' });
});
