// The list, with as many traces as the viewer keeps.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { callSpan, startViewer } from '../support/viewer.ts';
import { launchBrowser, openPage } from './support.ts';

/** Every tenth is a slow reader of model "b", and every hundredth is cut short with no figures. */
const call = (trace) =>
  callSpan({
    trace,
    name: `call ${trace}`,
    from: trace,
    to: trace + 6000 - trace / 2,
    model: trace % 10 ? 'a' : 'b',
    failed: trace % 100 === 0,
    stream: {
      bottleneck: trace % 10 ? 'provider' : 'consumer',
      ...(trace % 100 ? { end_reason: 'finished', ttft_ms: 5001 - trace } : { end_reason: 'truncated' }),
    },
    attributes: trace % 100 ? { 'gen_ai.usage.cost.amount': 0.001 } : {},
  });

let browser, viewer, page, errors;
beforeAll(async () => {
  [browser, viewer] = await Promise.all([launchBrowser(), startViewer()]);
  await viewer.send(Array.from({ length: 5000 }, (_, index) => call(index + 1)));
  ({ page, errors } = await openPage(browser, viewer.url));
});
afterAll(() => browser.close());

const count = () => page.locator('[data-count]').innerText();
const first = () => page.locator('.rows a').first().innerText();

test('is newest first, a hundred at a time, under TTFT and cost by model', async () => {
  expect([await count(), await first(), await page.locator('.rows a').count()]).toEqual(['5000', 'call 5000', 100]);
  expect(await page.locator('.models tbody').innerText()).toMatch(
    /^a\s+4500\s+2500 ms\s+4950 ms\s+\$4\.50\s+b\s+500\s[^]*\$0\.45/,
  );
  await page.getByRole('button', { name: 'Show more' }).click();
  await expect.poll(() => page.locator('.rows a').count()).toBe(200);
});

test('sorts either way, with unknown figures last', async () => {
  await page.getByRole('button', { name: 'TTFT' }).click();
  await expect.poll(first).toBe('call 1');
  await page.getByRole('button', { name: 'TTFT' }).click();
  await expect.poll(first).toBe('call 4999');
  await page.getByRole('button', { name: 'Time' }).click();
  await expect.poll(first).toBe('call 5000');
});

test('filters, and keeps its filters on the way back from a request', async () => {
  await page.locator('[name=model]').selectOption('b');
  await expect.poll(count).toBe('500 of 5000');
  await page.locator('[name=ending]').selectOption('truncated');
  await expect.poll(count).toBe('50 of 5000');
  await page.locator('.rows a').first().click();
  await page.getByRole('link', { name: 'All requests' }).click();
  await expect.poll(count).toBe('50 of 5000');
  await page.locator('[name=bottleneck]').selectOption('provider');
  await page.getByText('Nothing matches').waitFor();
  await page.getByRole('button', { name: 'Clear filters' }).click();
  await expect.poll(count).toBe('5000');
});

test('lets the oldest go as a new one comes', async () => {
  await viewer.send([call(5001)]);
  await expect.poll(first).toBe('call 5001');
  expect(await count()).toBe('5000');
  const gone = await openPage(browser, `${viewer.url}/traces/${'1'.padStart(32, '0')}/${'1'.padStart(16, '0')}`);
  await gone.page.getByText('This request is not here').waitFor();
  await gone.page.close();
});

test('works by keyboard', async () => {
  await page.getByRole('button', { name: 'Gaps' }).focus();
  for (const key of ['Tab', 'ArrowDown', 'ArrowDown', 'ArrowUp', 'Enter']) await page.keyboard.press(key);
  await expect.poll(() => page.locator('h1:focus').innerText()).toMatch(/^call 5000/);
  await page.keyboard.press('Tab');
  expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Timeline');
});

test("fits half a laptop's width, and follows the system's theme until it is switched", async () => {
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.setViewportSize({ width: 640, height: 800 });
  await expect.poll(overflow).toBeLessThanOrEqual(0);
  await page.goBack();
  await page.locator('.rows').waitFor();
  expect(await overflow()).toBeLessThanOrEqual(0);

  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
  await page.getByRole('button', { name: /light and dark/ }).click();
  await expect.poll(background).toBe(light);
});

test('keeps what it has when the viewer stops, and says so', async () => {
  expect(errors).toEqual([]);
  await viewer.stop();
  await page.getByText('The viewer has stopped').waitFor();
  expect(await count()).toBe('5000');
});
