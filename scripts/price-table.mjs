// genai-prices holds its table as one literal, which stops the app for 25 ms as it loads. This esbuild plugin keeps the
// library's code, and turns each provider's models into JSON text that is parsed when it is first needed.
import { waitForUpdate } from '@pydantic/genai-prices';
import { readFileSync } from 'node:fs';

const TABLE = /^(const \w+ = )\[\n[^]*?\n\](?=, )/;
/** It needs only a stable order of ASCII keys. The first `localeCompare` of a process starts ICU, which takes 6 ms. */
const LOCALE_ORDER = /([\w.]+)\.localeCompare\(([\w.]+)\)/g;
const PROSE = new Set(['description', 'price_comments', 'pricing_urls', 'name', 'extractors']);

const withoutProse = (value) => JSON.stringify(value, (key, field) => (PROSE.has(key) ? undefined : field));

function literalOf({ models, ...provider }) {
  const text = `'${withoutProse(models).replace(/['\\]/g, '\\$&')}'`;
  return `{ ...${withoutProse(provider)}, get models() { return this.parsed ??= JSON.parse(${text}); } }`;
}

export const quickPriceTable = {
  name: 'quick-price-table',
  setup(esbuild) {
    esbuild.onLoad({ filter: /genai-prices.dist.index\.js$/ }, async ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!TABLE.test(source)) throw new Error('genai-prices no longer begins with its table.');
      // With no update asked for, this gives the table that ships.
      const providers = await waitForUpdate();
      const table = `[${providers.map(literalOf).join(',')}]`;
      return {
        contents: source
          .replace(LOCALE_ORDER, '($1 < $2 ? -1 : Number($1 > $2))')
          .replace(TABLE, (_, start) => start + table),
      };
    });
  },
};
