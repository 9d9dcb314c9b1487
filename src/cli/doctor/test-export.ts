import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { withCleanOtelVariables } from '../../config/environment.ts';
import { destinationsOf, displayUrl, type OtlpTarget } from '../../sdk/export/otlp-target.ts';
import type { SendResult } from '../../sdk/export/send-result.ts';
import { serializerOf } from '../../sdk/export/serializers.ts';
import { createSend } from '../../sdk/export/transport.ts';
import { detectResource } from '../../sdk/resource.ts';
import { PRODUCT_NAME } from '../../support/product.ts';
import { badVariable, failure, passed, warning, type Finding } from './finding.ts';

const TIMEOUT_MS = 5000;
const FIXES: readonly [RegExp, string][] = [
  [/ENOTFOUND|EAI_AGAIN/, 'Correct the host name in OTEL_EXPORTER_OTLP_ENDPOINT.'],
  [/status (401|403|16|7)$/, 'Set the credentials that it needs in OTEL_EXPORTER_OTLP_HEADERS.'],
  [
    /status (404|405|12)$/,
    'OTEL_EXPORTER_OTLP_ENDPOINT is the base URL, without /v1/traces. If the back end lacks this signal, set its OTEL_*_EXPORTER to none.',
  ],
  [
    /status (400|415)$|HPE_|ECONNRESET/,
    'Match OTEL_EXPORTER_OTLP_PROTOCOL to the port: 4318 takes http/protobuf, and 4317 takes grpc.',
  ],
  [/CERT|SSL|TLS|EPROTO/, 'Check http:// against https://, and give a private CA in OTEL_EXPORTER_OTLP_CERTIFICATE.'],
];
const DEFAULT_FIX =
  'Start a collector there ("npx streamscope view" is one, for local use), or set OTEL_EXPORTER_OTLP_ENDPOINT.';

export async function checkExport(): Promise<Finding[]> {
  const findings = (await Promise.all([checkSignal('traces'), checkSignal('metrics')])).flat();
  return [...new Map(findings.map((finding) => [finding.text, finding])).values()];
}

async function checkSignal(signal: 'traces' | 'metrics'): Promise<Finding[]> {
  const { exporters, otlp: target, mistakes } = destinationsOf(signal);
  const findings = mistakes.map(badVariable);
  if (target) return [...findings, await sendTest(signal, target)];
  if (exporters.includes('otlp')) return findings;
  const fix = `To send them, unset OTEL_${signal.toUpperCase()}_EXPORTER.`;
  return [...findings, warning(`${signal} are not sent by OTLP.`, fix)];
}

/** Sends as the preload does: one real span, or a metrics request with nothing in it. */
async function sendTest(signal: 'traces' | 'metrics', target: OtlpTarget): Promise<Finding> {
  const resource = detectResource();
  await resource.waitForAsyncAttributes?.();
  const exporter = new InMemorySpanExporter();
  const provider = new TracerProvider({ resource, spanProcessors: [new SimpleSpanProcessor({ exporter })] });
  const span = provider.getTracer(PRODUCT_NAME).startSpan('streamscope doctor');
  span.end();
  await provider.forceFlush();
  const body =
    signal === 'traces'
      ? serializerOf('traces', target).serializeRequest(exporter.getFinishedSpans())
      : serializerOf('metrics', target).serializeRequest({ resource, scopeMetrics: [] });

  const result: SendResult = await withCleanOtelVariables(() =>
    createSend(signal, target, __filename)(body!, TIMEOUT_MS),
  );
  const where = `${displayUrl(target.url)} (${target.protocol})`;
  const what = signal === 'traces' ? `a test span, in trace ${span.spanContext().traceId}` : 'a metrics request';
  if (result.status === 'sent' && result.rejected === 0) return passed(`${where} took ${what}.`);
  const cause = result.status === 'sent' ? 'it rejected the span' : result.cause;
  const fix = FIXES.find(([pattern]) => pattern.test(cause))?.[1] ?? DEFAULT_FIX;
  return failure(`${where} did not take ${signal}: ${cause}.`, fix);
}
