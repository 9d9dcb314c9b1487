// Where the standard variables say that each signal goes.
import { listVariable, variable } from '../../config/environment.ts';

export type Signal = 'traces' | 'metrics' | 'logs';
type Protocol = 'http/protobuf' | 'http/json' | 'grpc';

export interface OtlpTarget {
  readonly protocol: Protocol;
  readonly url: string;
}

export interface Destinations {
  readonly exporters: readonly string[];
  /** Absent if OTLP is not among the exporters, or its endpoint cannot be understood. */
  readonly otlp: OtlpTarget | undefined;
  readonly mistakes: readonly string[];
}

const PROTOCOLS: readonly Protocol[] = ['http/protobuf', 'http/json', 'grpc'];
const EXPORTERS: Readonly<Record<Signal, readonly string[]>> = {
  traces: ['otlp', 'console', 'zipkin', 'none'],
  metrics: ['otlp', 'console', 'prometheus', 'none'],
  logs: ['otlp', 'console', 'none'],
};
const HEADER_PAIR = /^\s*[\w.%-]+\s*=/;
/** Without a scheme, plain HTTP is a safe guess only here. */
const PLAINLY_HTTP = /^(localhost|127\.[\d.]+|\[::1\])(:\d+)?(\/|$)|^[^/]+:4318(\/|$)/i;

export function destinationsOf(signal: Signal): Destinations {
  const mistakes: string[] = [];
  const name = `OTEL_${signal.toUpperCase()}_EXPORTER`;
  const named = listVariable(name) ?? [];
  const known = named.filter((exporter) => EXPORTERS[signal].includes(exporter));
  if (known.length < named.length)
    mistakes.push(`${name} names an unknown exporter: the choices are ${EXPORTERS[signal].join(', ')}.`);
  const exporters = known.includes('none') ? [] : named.length > 0 ? known : ['otlp'];
  return { exporters, otlp: exporters.includes('otlp') ? otlpTarget(signal, mistakes) : undefined, mistakes };
}

/** A URL without the parts that may hold secrets. */
export function displayUrl(url: string): string {
  return url.replace(/[?#].*/s, '').replace(/^(\w+:\/\/)?.*@/s, '$1');
}

function otlpTarget(signal: Signal, mistakes: string[]): OtlpTarget | undefined {
  const protocolSetting = otlpSetting(signal, 'PROTOCOL');
  const named = PROTOCOLS.find((choice) => choice === protocolSetting?.value.toLowerCase());
  if (protocolSetting && !named)
    mistakes.push(`${protocolSetting.name} is ignored: the choices are ${PROTOCOLS.join(', ')}.`);
  const protocol = named ?? 'http/protobuf';

  const headers = otlpSetting(signal, 'HEADERS');
  if (headers?.value.split(',').some((pair) => pair.trim() !== '' && !HEADER_PAIR.test(pair))) {
    mistakes.push(`${headers.name} has an entry that is not name=value, such as Authorization=Bearer%20token.`);
  }

  const endpoint = otlpSetting(signal, 'ENDPOINT');
  if (protocol === 'grpc') return { protocol, url: endpoint?.value ?? 'http://localhost:4317' };
  if (!endpoint) return { protocol, url: `http://localhost:4318/v1/${signal}` };
  const text = PLAINLY_HTTP.test(endpoint.value) ? `http://${endpoint.value}` : endpoint.value;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    mistakes.push(`${endpoint.name} is not a URL that starts with http:// or https://, so nothing is sent there.`);
    return undefined;
  }
  const url = new URL(text);
  if (!endpoint.isSpecific) url.pathname = `${url.pathname.replace(/\/+$/, '')}/v1/${signal}`;
  return { protocol, url: url.href };
}

function otlpSetting(signal: Signal, suffix: string): { name: string; value: string; isSpecific: boolean } | undefined {
  const names = [`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`];
  const name = names.find((candidate) => variable(candidate));
  return name === undefined ? undefined : { name, value: variable(name)!, isSpecific: name === names[0] };
}
