import { expect, test } from 'vitest';
import { readProviderHeaders, retryAfterMs } from '../../src/wire/headers.ts';

const reader = (headers) => (name) => headers[name];

test.each([
  [
    { 'x-request-id': 'a', 'x-ratelimit-limit-requests': '60', 'x-ratelimit-remaining-requests': '0' },
    { requestId: 'a', requests: { limit: 60, remaining: 0 }, tokens: { limit: undefined, remaining: undefined } },
  ],
  [
    { 'request-id': 'b', 'anthropic-ratelimit-tokens-limit': '900', 'anthropic-ratelimit-tokens-remaining': '90' },
    { requestId: 'b', tokens: { limit: 900, remaining: 90 } },
  ],
  [
    { 'x-amzn-requestid': 'c', 'x-amzn-bedrock-input-token-count': '7', 'x-amzn-bedrock-output-token-count': '5' },
    { requestId: 'c', usage: { input: 7, output: 5 } },
  ],
  // Azure sends -1 for a deployment without a limit.
  [
    { 'x-ratelimit-remaining-tokens': '-1' },
    { requestId: undefined, tokens: { remaining: undefined }, usage: undefined },
  ],
])('%j', (headers, expected) => {
  expect(readProviderHeaders(reader(headers))).toMatchObject(expected);
});

test.each([
  [{ 'retry-after-ms': '150', 'retry-after': '9' }, 150],
  [{ 'retry-after': '2' }, 2000],
  [{ 'retry-after': 'Thu, 01 Jan 1970 00:00:09 GMT' }, undefined],
  [{ 'retry-after': 'soon' }, undefined],
  [{}, undefined],
])('%j asks for a wait of %s ms', (headers, ms) => {
  expect(retryAfterMs(reader(headers))).toBe(ms);
});
