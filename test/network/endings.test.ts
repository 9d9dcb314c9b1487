import { describe } from 'vitest';
import { SOCKET_CLIENTS } from '../support/client-table.ts';
import { testEndings } from '../support/endings-suite.ts';
import { SEES_HTTP2 } from './support.ts';

describe.each(SOCKET_CLIENTS.filter(({ http2 }) => SEES_HTTP2 || !http2))('$title', (client) => {
  testEndings(client);
});
