import { ROOT_CONTEXT } from '@opentelemetry/api';
import { expect, test, vi } from 'vitest';
import { awaitResend, holdAwaitingResends, takeAwaitingResend } from '../../src/instrumentation/network/resends.ts';

const REQUEST = { method: 'chat.completions.create', model: 'a' };
const sentAs = (tryNumber) => ({
  path: '/v1/chat/completions',
  bodySize: 10,
  header: vi.fn<(name: string) => string | undefined>((name) =>
    name === 'x-stainless-retry-count' ? String(tryNumber) : undefined,
  ),
});

test('in an outage, a request does not go through every refused try', () => {
  const calls = Array.from({ length: 1000 }, () => ({ request: REQUEST, origin: { context: ROOT_CONTEXT } }));
  for (const call of calls) awaitResend({ call, settle() {} }, sentAs(0), 429, () => undefined);
  for (const [tryNumber, expected] of [
    [0, undefined],
    [1, calls[0]],
  ]) {
    const sent = sentAs(tryNumber);
    holdAwaitingResends(sent.path, sent.header)?.();
    expect(takeAwaitingResend(REQUEST, sent, ROOT_CONTEXT)).toBe(expected);
    expect(sent.header.mock.calls.length).toBeLessThan(10);
  }
});
