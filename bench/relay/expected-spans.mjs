// A variant that failed to hook would look cheap, so each must send the spans it stands for: one of each per request.
import assert from 'node:assert';
import { figure } from '../sink.mjs';

const OTLP_KIND = { server: 2, client: 3 };
const has = ({ attributes }, name) => attributes.some(({ key }) => key === name);
// Usage comes last, so a span that has it has followed its stream to the end.
const isLlm = (span) => has(span, 'gen_ai.usage.output_tokens');

const MATCHERS = {
  server: (span) => span.kind === OTLP_KIND.server,
  fetch: (span) => span.kind === OTLP_KIND.client && has(span, 'url.full'),
  LLM: isLlm,
  'timed LLM': (span) => isLlm(span) && figure(span, 'ttft_ms') !== undefined,
};

export function checkSpans(name, expected, spans, requests) {
  for (const kind of expected) {
    const count = spans.filter(MATCHERS[kind]).length;
    assert(count === requests, `${name} exported ${count} ${kind} spans for ${requests} requests`);
  }
}
