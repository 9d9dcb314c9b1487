import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import { assert, constantFrom, integer, property, record } from 'fast-check';
import { createRequire } from 'node:module';
import { join } from 'node:path';
// For the source's own `require` of its `*.lazy.ts` files.
import 'tsx/cjs';
import { afterEach, expect, test, vi } from 'vitest';
import { parsePriceList } from '../../src/pricing/prices.ts';
import { parseProviderNames } from '../../src/config/provider-names.ts';
import * as pricing from '../../src/pricing/cost.ts';
import { anthropicMessages } from '../../src/wire/anthropic.ts';
import { Billing } from '../../src/wire/billing.ts';
import { serverOf } from '../../src/wire/providers.ts';
import { Reading } from '../../src/wire/reading.ts';
import { scratchDirectory } from '../support/scratch.ts';

const request = { operationName: 'chat', provider: 'openai', model: 'gpt-4o' };
const usage = { input: 1_000_000, output: 1_000_000, cacheRead: 200_000, cacheWrite: 100_000 };
const prices = { inputPer1M: 10, outputPer1M: 20, cacheReadPer1M: 1, cacheWritePer1M: 30 };

const costOf = (asked, { billing, ...reading }, own) =>
  pricing.costOf(asked, { ...reading, billing: Object.assign(new Billing(), billing) }, own);

afterEach(() => vi.useRealTimers());

test("the order is the bill, the user's prices, the Registry's, then the table", () => {
  expect(costOf(request, { usage }).source).toBe('price_table');
  expect(costOf(request, { usage }, { registry: prices }).source).toBe('registry');
  const users = parsePriceList({ 'gpt-4o': prices });
  expect(costOf(request, { usage, model: 'gpt-4o-2024-08-06' }, { registry: prices, users }).source).toBe('user');
  expect(costOf(request, { usage, billing: { usd: 4 } }, { registry: prices, users })).toMatchObject({
    usd: 4,
    source: 'provider',
  });
});

test('cache reads and writes are priced once, each at its rate', () => {
  expect(costOf(request, { usage }, { registry: prices })).toEqual({
    usd: 30.2,
    inputUsd: 7 + 0.2 + 3,
    outputUsd: 20,
    source: 'registry',
  });
});

test('an unknown model, or half of the usage, has no cost', () => {
  for (const model of ['served-model', 'constructor']) expect(costOf(request, { usage, model })).toBeUndefined();
  expect(costOf(request, { usage: { input: 5 } }, { registry: prices })).toBeUndefined();
  expect(costOf({ ...request, provider: 'nobody' }, { usage })).toBeUndefined();
});

test.each([
  ['gcp.gemini', 'gemini-2.5-flash'],
  ['gcp.vertex_ai', 'gemini-2.5-pro'],
  ['x_ai', 'grok-3-mini'],
  ['mistral_ai', 'mistral-large-latest'],
  ['moonshot_ai', 'kimi-k2-0711-preview'],
  ['azure.ai.openai', 'gpt-4o'],
  ['aws.bedrock', 'amazon.nova-pro-v1:0'],
])('the table knows %s by our name for it', (provider, model) => {
  expect(costOf({ ...request, provider, model }, { usage: { input: 10, output: 10 } }).usd).toBeGreaterThan(0);
});

test('service tiers, hour-long cache writes and searches have their own rates', () => {
  const usdOf = (asked, reading) => costOf({ ...request, ...asked }, { usage, ...reading }).usd;
  expect(usdOf({ model: 'gpt-5' }, { billing: { terms: { service_tier: 'flex' } } })).toBeLessThan(
    usdOf({ model: 'gpt-5' }),
  );
  const claude = { provider: 'anthropic', model: 'claude-haiku-4-5' };
  expect(
    usdOf(claude, {
      usage: { ...usage, pricedUnits: { cache_write_1h_tokens: 100_000 } },
      billing: { webSearches: 2 },
    }) - usdOf(claude),
  ).toBeCloseTo(0.075 + 0.02, 9);
});

test("the user's prices are for tokens, so searches add the table's fee, and a Registry's are for plain calls", () => {
  const searched = { usage, billing: { webSearches: 2 } };
  const users = parsePriceList({ 'gpt-4o': prices });
  expect(costOf(request, searched, { users })).toMatchObject({ usd: expect.closeTo(30.22, 9), source: 'user' });
  expect(costOf(request, searched, { registry: prices }).source).toBe('price_table');
});

test.each([
  ['https://api.openai.com', 'gpt-5.4', true],
  ['https://eu.api.openai.com', 'gpt-5.4', false],
  ['https://eu.api.openai.com', 'gpt-4o', true],
  ['https://api.openai.com', 'gpt-4o-search-preview', false],
  ['https://aiplatform.googleapis.com', 'claude-sonnet-4-6', true],
  ['https://us-east5-aiplatform.googleapis.com', 'claude-sonnet-4-6', false],
  ['https://us-east5-aiplatform.googleapis.com', 'gemini-2.5-pro', true],
  ['https://aiplatform.eu.rep.googleapis.com', 'gemini-2.5-pro', true],
  ['https://aiplatform.eu.rep.googleapis.com', 'gemini-3.5-flash', false],
  ['https://mtls.api.openai.com', 'gpt-5.4', true],
  ['https://vpce-0a1-b2.bedrock-runtime.us-east-1.vpce.amazonaws.com', 'meta.llama3-8b-instruct-v1:0', true],
  ['https://api.groq.com', 'openai/gpt-oss-120b', true],
  ['https://bedrock-runtime.us-east-1.amazonaws.com', 'arn:aws:bedrock:::application-inference-profile/x', false],
])('at %s, whether the table prices %s is %s', (url, model, isPriced) => {
  const server = serverOf(url);
  const served = model.startsWith('arn:') ? 'claude-sonnet-4-6' : model;
  const cost = costOf({ ...request, provider: server.provider, model, server }, { usage, model: served });
  expect(cost !== undefined).toBe(isPriced);
});

test('a global profile keeps its rate though the response names the bare model', () => {
  const asked = { ...request, provider: 'aws.bedrock', model: 'global.anthropic.claude-sonnet-4-6' };
  expect(costOf(asked, { usage: { input: 1e6, output: 0 }, model: 'claude-sonnet-4-6' }).usd).toBe(3);
});

test("a fallback model's answer never has the prices of the model that was asked for", () => {
  const answeredBy = (model) => {
    const reading = new Reading();
    const counts = { input_tokens: 1e5, output_tokens: 0 };
    const iterations = [{ type: 'fallback_message', model, ...counts }];
    anthropicMessages.read({ type: 'message', model, usage: { ...counts, iterations } }, reading);
    return reading;
  };
  const asked = { ...request, provider: 'anthropic', model: 'claude-fable-5' };
  for (const own of [{ users: parsePriceList({ 'claude-fable-5': prices }) }, { registry: prices }])
    expect(costOf(asked, answeredBy('claude-opus-4-8'), own)).toMatchObject({ usd: 0.5, source: 'price_table' });
  const onBedrock = { ...request, provider: 'aws.bedrock', model: 'global.anthropic.claude-fable-5' };
  expect(costOf(onBedrock, answeredBy('global.anthropic.claude-opus-4-8')).usd).toBe(0.5);
});

test('audio that the table cannot price has no cost, and leaves a bill standing', () => {
  const heard = { ...usage, pricedUnits: { input_audio_tokens: 500 } };
  for (const model of ['gemini-2.5-flash', 'gemma-3-27b-it']) {
    const asked = { ...request, provider: 'gcp.gemini', model };
    expect(costOf(asked, { usage: heard })).toBeUndefined();
    expect(costOf(asked, { usage: heard, billing: { usd: 4 } }).usd).toBe(4);
  }
});

test.each([
  ['bedrock', 'global.anthropic.claude-sonnet-4-6', 'claude-sonnet-4-6', 3],
  ['litellm', 'gpt-4o', 'gpt-4o', 2.5],
  ['litellm', 'gpt-oss-120b', 'gpt-oss-120b', undefined],
  ['openai-compatible', 'GPT-OSS-120B', 'GPT-OSS-120B', undefined],
])('a host that the user names %s prices %s as its owner would', (provider, model, served, usd) => {
  const asked = { ...request, provider, model, server: serverOf('http://llm.test'), isProviderCertain: true };
  expect(costOf(asked, { usage: { input: 1e6, output: 0 }, model: served })?.usd).toBe(usd);
});

test('provider names are taken as people type them, and a mistake is explained', () => {
  const typed = ' LLM.internal = vLLM, http://10.0.0.7:80/v1=groq;[::1]:8080=llama.cpp,';
  const names = { 'llm.internal': 'vllm', '10.0.0.7:80': 'groq', '::1:8080': 'llama.cpp' };
  expect(Object.fromEntries(parseProviderNames(typed))).toEqual(names);
  expect([...parseProviderNames({ 'a.test:1': 'x' })]).toEqual([['a.test:1', 'x']]);
  for (const mistake of ['vllm', 'a=b=c', '=vllm', 'a.test=', 'a b=c', '*.test=c'])
    expect(() => parseProviderNames(mistake)).toThrow('write pairs such as');
});

test('the table that the build repacks gives what the library does, for every model', async () => {
  const repacked = createRequire(import.meta.url)('../../dist/genai-prices.lazy.js');
  const counts = { input_tokens: 300_000, cache_read_tokens: 1000, output_tokens: 700 };
  const timestamp = new Date();
  function resultOf(calculate, providerId, model) {
    const { total_price, model_price, model: found } = calculate(counts, model, { providerId, timestamp }) ?? {};
    return [total_price, model_price, found?.id, found?.price_variants?.map(({ when }) => when)];
  }
  const models = (await waitForUpdate()).flatMap(({ id, models: list }) => list.map((model) => [id, model.id]));
  expect(models.length).toBeGreaterThan(1000);
  expect(models.map((each) => resultOf(repacked.calcPrice, ...each))).toEqual(
    models.map((each) => resultOf(calcPrice, ...each)),
  );
});

test('remembered rates give what the library itself would, for every model and tier', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const models = (await waitForUpdate()).flatMap(({ id, models: list }) => list.map((model) => [id, model.id]));
  const tokens = integer({ min: 0, max: 150_000 });
  assert(
    property(
      constantFrom(...models),
      record({ plain: tokens, cacheRead: tokens, cacheWrite: tokens, output: tokens }),
      ([provider, model], { plain, ...counts }) => {
        const input = plain + counts.cacheRead + counts.cacheWrite;
        const ours = costOf({ ...request, provider, model }, { usage: { input, ...counts } });
        const theirs = calcPrice(
          {
            input_tokens: input,
            output_tokens: counts.output,
            cache_read_tokens: counts.cacheRead,
            cache_write_tokens: counts.cacheWrite,
          },
          model,
          { providerId: provider },
        );
        const hasTokenRates =
          theirs?.model_price.input_mtok !== undefined && theirs.model_price.output_mtok !== undefined;
        const isLeftOut = /-search-|global\./.test(model);
        return isLeftOut || (ours ? Math.abs(ours.usd - theirs.total_price) < 1e-9 : !hasTokenRates);
      },
    ),
    { numRuns: 3000 },
  );
});

test('a price file works as people save it', () => {
  const directory = scratchDirectory({
    'prices.json':
      '\ufeff// From the contract\r\n{\r\n "own ": { "inputPer1M": "2.5", /* list */ "outputPer1M": 10, "cacheReadPer1M": null, },\r\n}\r\n',
  });
  expect(Object.fromEntries(parsePriceList(join(directory, 'prices.json')))).toEqual({
    own: { inputPer1M: 2.5, outputPer1M: 10 },
  });
});

test.each([
  ['{"own":{"inputPer1M":1}}', '"own" has no outputPer1M'],
  ['{"own":{"inputPer1M":"2,5","outputPer1M":1}}', 'inputPer1M of "own" is "2,5"'],
  ['{"own":{"input":1}}', 'unknown rate "input"'],
  ['{"own":', 'expected JSON'],
  ['missing.json', 'missing.json'],
])('%s is refused with its cause', (text, cause) => {
  expect(() => parsePriceList(text)).toThrow(cause);
});
