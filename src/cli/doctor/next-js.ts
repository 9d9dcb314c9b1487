import { destinationsOf } from '../../sdk/export/otlp-target.ts';
import { noted, passed, warning, type Finding } from './finding.ts';
import type { InstalledPackage } from './installed.ts';
import type { NextApp } from './project.ts';

const ENTRY = 'streamscope/next';
const BESIDE_VERCEL = `Call registerOTel() first, and then register() from ${ENTRY}, with no preload.`;

export function checkNext(app: NextApp, installed: readonly InstalledPackage[]): Finding[] {
  const hasVercelOtel = installed.some(({ name }) => name === '@vercel/otel');
  return [checkEntry(app, hasVercelOtel), ...(hasVercelOtel ? checkVercelOtel(app) : []), ...checkProtocol()];
}

function checkEntry({ instrumentation }: NextApp, hasVercelOtel: boolean): Finding {
  if (instrumentation?.text.includes(ENTRY)) return passed(`${instrumentation.name} loads ${ENTRY}.`);
  const fix = instrumentation
    ? `Call register() from ${ENTRY} at the end of its register().`
    : `Create instrumentation.ts beside app/ or pages/, with: export { register } from '${ENTRY}';`;
  const fact = instrumentation ? `${instrumentation.name} does not load ${ENTRY}` : 'There is no instrumentation file';
  return warning(
    `${fact}, so only a server that is started with the preload is measured.`,
    hasVercelOtel ? BESIDE_VERCEL : fix,
  );
}

function checkVercelOtel({ instrumentation }: NextApp): Finding[] {
  const text = instrumentation?.text ?? '';
  if (!text.includes(ENTRY)) {
    const risk =
      '@vercel/otel has no meter provider by default, so beside it a preload of streamscope/instrument gives no metrics.';
    return [warning(risk, BESIDE_VERCEL)];
  }
  const alias = /\bregister(?:\s+as\s+|\s*:\s*)(\w+)/.exec(text)?.[1] ?? 'register';
  const ours = text.search(new RegExp(`(?<!function\\s+)\\b${alias}\\(`));
  const theirs = text.indexOf('registerOTel(');
  if (ours === -1 || theirs === -1) return [noted(`@vercel/otel is installed. If the app uses it: ${BESIDE_VERCEL}`)];
  if (theirs < ours) return [passed('@vercel/otel starts first and sends the spans, and the metrics are sent too.')];
  return [
    warning("@vercel/otel starts second, so spans go to streamscope's exporters and its own get none.", BESIDE_VERCEL),
  ];
}

function checkProtocol(): Finding[] {
  if (!(['traces', 'metrics'] as const).some((signal) => destinationsOf(signal).otlp?.protocol === 'grpc')) return [];
  const text = 'gRPC loads from node_modules, and a standalone or serverless build does not contain it.';
  return [warning(text, 'For such a build, set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf.')];
}
