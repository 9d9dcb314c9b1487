import { afterEach, expect, test, vi } from 'vitest';
import { positiveVariable, readEnvironment } from '../../src/config/environment.ts';
import { destinationsOf } from '../../src/sdk/export/otlp-target.ts';

const STANDARD = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';

afterEach(() => void vi.unstubAllEnvs());

test.each([
  [{ STREAMSCOPE_CONTENT: ' "Full"\r', STREAMSCOPE_REPORT: '' }, { content: 'full' }],
  [
    { STREAMSCOPE_EMIT_STREAM_CHUNK_EVENTS: 'FALSE', STREAMSCOPE_RESPONSE_PREVIEW_MAX_CHARS: '015' },
    { emitStreamChunkEvents: false, responsePreviewMaxChars: 15 },
  ],
  [{ [STANDARD]: 'SPAN_ONLY' }, { content: 'full' }],
  [{ [STANDARD]: 'true', STREAMSCOPE_CONTENT: 'redacted' }, { content: 'redacted' }],
  [{ [STANDARD]: 'false' }, {}],
  [
    { STREAMSCOPE_PROVIDERS: ' None', STREAMSCOPE_PROPAGATE_TO: 'none' },
    { providers: new Map(), propagateTo: [] },
  ],
])('%j is read as %j', (env, values) => {
  expect(readEnvironment(env)).toEqual({ values, mistakes: [] });
});

test.each([
  [{ STREAMSCOPE_RESPONSE_PREVIEW_MAX_CHARS: '1,000' }, 'whole number'],
  [{ STREAMSCOPE_EXIT_TIMEOUT_MS: '-1' }, 'whole number'],
  [{ STREAMSCOPE_CONTENT: 'redact', [STANDARD]: 'true' }, 'none, redacted, full'],
  [{ STREAMSCOPE_CAPTURE: 'full' }, 'STREAMSCOPE_STREAM_CHUNK_CAPTURE'],
  [{ [STANDARD]: 'EVENT_ONLY' }, 'spans only'],
])('%j sets nothing, and its warning names it', (env, hint) => {
  const { values, mistakes } = readEnvironment(env);
  expect([values, mistakes]).toEqual([{}, [expect.stringContaining(hint)]]);
  expect(mistakes[0]).toContain(Object.keys(env)[0]);
});

test.each([
  ['', '', 'http://localhost:4318/v1/traces'],
  [' https://otel.example/base/ ', '', 'https://otel.example/base/v1/traces'],
  ['collector:4318', '', 'http://collector:4318/v1/traces'],
  ['http://a.example', 'http://b.example/own', 'http://b.example/own'],
  ['otel.example', '', undefined],
])('the endpoint %j, with %j for traces, is %s', (general, specific, url) => {
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', general)
    .stubEnv('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', specific)
    .stubEnv('OTEL_EXPORTER_OTLP_PROTOCOL', '');
  const { otlp, mistakes } = destinationsOf('traces');
  expect([otlp?.url, mistakes.length]).toEqual([url, url ? 0 : 1]);
});

test('a header without its equals sign is named', () => {
  vi.stubEnv('OTEL_EXPORTER_OTLP_HEADERS', 'Authorization: Bearer YWJj==');
  expect(destinationsOf('traces').mistakes).toEqual([expect.stringContaining('OTEL_EXPORTER_OTLP_HEADERS')]);
});

test('an interval that means "never" fits a timer', () => {
  vi.stubEnv('OTEL_METRIC_EXPORT_INTERVAL', '99999999999');
  expect(positiveVariable('OTEL_METRIC_EXPORT_INTERVAL')).toBe(2 ** 31 - 1);
});
