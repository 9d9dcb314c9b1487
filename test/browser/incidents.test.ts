// The page, following a real app that runs under the command.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { incidentsApp, INCIDENT_SCRIPTS } from '../support/incidents-app.ts';
import { startServers } from '../support/run-app.ts';
import { commandFor, startViewer } from '../support/viewer.ts';
import { launchBrowser, openPage } from './support.ts';

let browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

/** Starts the app under the viewer, with a page on it. */
function watchApp(env) {
  const session = {};
  beforeAll(async () => {
    const servers = await startServers({ scripts: INCIDENT_SCRIPTS });
    const viewer = await startViewer(commandFor(incidentsApp, servers), { env });
    const tell = (line) => viewer.child.stdin.write(`${line}\n`);
    async function open(route) {
      const { page } = session;
      await page.getByRole('link', { name: 'streamscope' }).click();
      tell(route);
      await page.getByRole('link', { name: `POST /${route}` }).click();
      await page.locator('canvas').waitFor();
    }
    Object.assign(session, await openPage(browser, viewer.url), { viewer, tell, open });
    return async () => (await viewer.stop(), servers.close());
  });
  return session;
}

describe('with chunk events and content', () => {
  const app = watchApp({ STREAMSCOPE_CONTENT: 'full' });
  const tip = () => app.page.getByRole('tooltip').innerText();
  const shownMs = async () => (await app.page.locator('[data-shown]').innerText()).match(/[\d.]+/g)?.map(Number);

  test('the empty page says how to send something, to this port', async () => {
    expect(await app.page.locator('.empty').innerText()).toContain(`OTEL_EXPORTER_OTLP_ENDPOINT=${app.viewer.url}`);
  });

  test('a request appears with no reload, has an address of its own, and shows its spans and messages', async () => {
    const { page, open, viewer, requests } = app;
    await open('direct');
    expect(requests.filter((url) => url === `${viewer.url}/`)).toHaveLength(1);
    const other = await openPage(browser, page.url());
    expect(await other.page.locator('.tree').innerText()).toMatch(/^POST \/direct[^]*chat direct/);
    expect(await other.page.getByLabel('Attributes').innerText()).toMatch(/gen_ai\.usage\.input_tokens\s+7/);
    expect(await other.page.getByLabel('Messages').innerText()).toMatch(/user\s+say canary[^]*assistant\s+word0 word1/);
    await other.page.locator('.tree button').first().click();
    await other.page.getByLabel('Attributes').getByText('http.route').waitFor();
    await other.page.close();
  });

  test("hover shows a chunk's three times", async () => {
    const { page, viewer } = app;
    const { chunks, durationMs } = (await viewer.api(new URL(page.url()).pathname)).timeline;
    const box = await page.locator('.u-over').boundingBox();
    await page.mouse.move(box.x + (box.width * chunks[10].read) / (durationMs * 1.01), box.y + box.height / 2 + 15);
    const [, index, ...times] =
      /Chunk (\d+)[^]*Arrived\s+([\d.]+) ms[^]*Read\s+([\d.]+) ms[^]*Next write\s+([\d.]+) ms/.exec(await tip());
    expect(times).toEqual(['arrived', 'read', 'written'].map((lane) => chunks[index][lane].toFixed(1)));
    expect(Math.abs(chunks[index].read - chunks[10].read)).toBeLessThan(durationMs / 200);
    await page.mouse.move(0, 0);
    await page.getByRole('tooltip').waitFor({ state: 'detached' });
  });

  test('10,000 chunks can be zoomed by drag, keys and buttons, and stepped through', async () => {
    const { page, open } = app;
    await open('long');
    const box = await page.locator('.u-over').boundingBox();
    await page.mouse.move(box.x + box.width * 0.5, box.y + 50);
    await page.mouse.down();
    await page.mouse.move(box.x + box.width * 0.6, box.y + 50, { steps: 3 });
    await page.mouse.up();
    await page.mouse.move(0, 0);
    const [from, to] = await expect.poll(shownMs).toHaveLength(2).then(shownMs);
    expect(from / to).toBeCloseTo(5 / 6, 1);

    const before = await page.locator('canvas').screenshot();
    await page.getByRole('application').press('+');
    await expect.poll(async () => (await shownMs())[0]).toBeGreaterThan(from);
    expect((await page.locator('canvas').screenshot()).equals(before)).toBe(false);
    await page.keyboard.press('End');
    await expect.poll(tip).toContain('Chunk 9992');
    await page.keyboard.press('ArrowLeft');
    await expect.poll(tip).toContain('Chunk 9991');
    await page.getByRole('button', { name: 'Fit' }).click();
    await expect.poll(shownMs).toBeUndefined();
  });

  test("under ai, a tool is shaded and the text's arrival is known", async () => {
    await app.open('agent');
    expect(await app.page.locator('.legend').innerText()).toContain('tool weather');
    const { chunks } = (await app.viewer.api(new URL(app.page.url()).pathname)).timeline;
    expect(chunks.filter(({ chars, arrived, read }) => chars > 0 && arrived <= read)).toHaveLength(30);
  });

  test.each([
    ['leave', /client left[^]*The user left after/],
    ['reset', /transport error[^]*The connection failed/],
    ['refuse', /provider error[^]*\(BadRequestError 400\)/],
    ['raw', /this call was measured at the socket/],
    ['whole', /Not streamed/],
  ])('/%s is explained', async (route, words) => {
    await app.open(route);
    expect(await app.page.locator('main').innerText()).toMatch(words);
  });

  test('a hanging stream appears while it hangs, and its page follows it to its end', async () => {
    const { page, tell } = app;
    await page.getByRole('link', { name: 'All requests' }).click();
    tell('hang');
    await page
      .getByRole('row', { name: /hang .*hanging/ })
      .getByRole('link')
      .click();
    await page.getByText(/The model was silent for/).waitFor();
    tell('release');
    await page.getByRole('heading', { name: /POST \/hang.*finished/ }).waitFor();
    expect(await page.locator('.legend').innerText()).toContain('provider stalled');
  });

  test('text from a span stays text', async () => {
    await app.open('markup');
    expect(await app.page.locator('main').innerText()).toMatch(/<b>served<\/b>[^]*<img src=x/);
    expect(await app.page.locator('main img').count()).toBe(0);
  });

  test('nothing went wrong in the page, and it asked no other address for anything', () => {
    expect([app.errors, app.requests.filter((url) => !url.startsWith(`${app.viewer.url}/`))]).toEqual([[], []]);
  });
});

describe('without them', () => {
  const app = watchApp({ STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'off' });

  test('the page says how to get more', async () => {
    await app.open('direct');
    expect(await app.page.locator('main').innerText()).toMatch(
      /STREAMSCOPE_STREAM_CHUNK_CAPTURE=full[^]*STREAMSCOPE_CONTENT=full/,
    );
    expect(app.errors).toEqual([]);
  });
});

test('npm start -- --view shades each incident of the example', async () => {
  const viewer = await startViewer([], { launch: ['examples/start.mjs', '--view', '--port', '0'] });
  await viewer.said(/the command ended with code 0/);
  const { page } = await openPage(browser, viewer.url);
  const legends = {};
  for (const route of ['stall', 'fallback', 'cancel', 'blocked', 'retry']) {
    await page.getByRole('link', { name: `POST /${route}` }).click();
    legends[route] = await page.locator('.legend').innerText();
    await page.goBack();
  }
  expect(await page.locator('[data-count]').innerText()).toBe('8');
  expect(await viewer.stop()).toBe(0);
  // A pause of the machine rightly turns a stall into a block.
  expect(legends).toEqual({
    stall: expect.stringMatching(/provider stalled|process blocked/),
    fallback: expect.stringContaining('fallback preferred → main'),
    cancel: expect.stringContaining('user has left'),
    blocked: expect.stringContaining('process blocked'),
    retry: expect.stringContaining('retries after 429, 429'),
  });
});
