import { describe } from 'vitest';
import { CLIENTS } from './support/client-table.ts';
import { testEndings } from './support/endings-suite.ts';

describe.each(CLIENTS)('$title', (client) => {
  testEndings(client);
});
