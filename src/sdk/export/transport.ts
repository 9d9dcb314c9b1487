// Sends serialized batches through OTel's own exporters, which read the standard variables for headers, TLS and the rest.
import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as JsonTraces } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufTraces } from '@opentelemetry/exporter-trace-otlp-proto';
import type { ExportResponse, IExporterTransport } from '@opentelemetry/otlp-exporter-base';
import { createRequire } from 'node:module';
import type { OtlpTarget, Signal } from './otlp-target.ts';

export type SendResult =
  | { readonly status: 'sent'; readonly rejected: number }
  | { readonly status: 'retry'; readonly cause: string; readonly afterMs: number | undefined }
  | { readonly status: 'refused'; readonly cause: string };

export type Send = (body: Uint8Array) => Promise<SendResult>;

type ExporterClass = new (config: { url: string }) => object;

/** An exporter serializes, then retries on timers of its own. We do both elsewhere, and so take only its transport. */
interface ExporterInternals {
  _delegate: {
    _timeout: number;
    _transport: IExporterTransport & { _transport?: IExporterTransport };
    _serializer: { deserializeResponse(data: Uint8Array): { partialSuccess?: { rejectedSpans?: number | string } } };
  };
}

const EXPORTERS = {
  traces: { 'http/protobuf': ProtobufTraces, 'http/json': JsonTraces, grpc: ['trace', 'OTLPTraceExporter'] },
  metrics: { 'http/protobuf': ProtobufMetrics, 'http/json': JsonMetrics, grpc: ['metrics', 'OTLPMetricExporter'] },
  logs: { 'http/protobuf': ProtobufLogs, 'http/json': JsonLogs, grpc: ['logs', 'OTLPLogExporter'] },
} as const;
/** CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS. */
const RETRYABLE_GRPC_CODES: readonly unknown[] = [1, 4, 10, 11, 14, 15];

/** `installedAt` is a file of this package, from which the gRPC exporters are found if they are asked for. */
export function createSend(signal: Signal, target: OtlpTarget, installedAt: string, maxTimeoutMs: number): Send {
  const { protocol, url } = target;
  const Exporter: ExporterClass = protocol === 'grpc' ? grpcExporter(signal, installedAt) : EXPORTERS[signal][protocol];
  const { _delegate: delegate } = new Exporter({ url }) as ExporterInternals;
  const { _transport: outer, _timeout: timeoutMs, _serializer: serializer } = delegate;
  const transport = outer._transport ?? outer;

  const rejectedIn = (data: Uint8Array | undefined): number => {
    try {
      return Number(data && serializer.deserializeResponse(data).partialSuccess?.rejectedSpans) || 0;
    } catch {
      return 0;
    }
  };
  return async (body) => {
    const response = await transport
      .send(body, Math.min(timeoutMs, maxTimeoutMs))
      .catch((error: Error): ExportResponse => ({ status: 'failure', error }));
    if (response.status === 'success') return { status: 'sent', rejected: rejectedIn(response.data) };
    const code = (response.error as { code?: unknown } | undefined)?.code;
    const cause = describeCause(code, response.error, protocol === 'grpc');
    if (response.status === 'retryable') return { status: 'retry', cause, afterMs: response.retryInMillis };
    return protocol === 'grpc' && RETRYABLE_GRPC_CODES.includes(code)
      ? { status: 'retry', cause, afterMs: undefined }
      : { status: 'refused', cause };
  };
}

function grpcExporter(signal: Signal, installedAt: string): ExporterClass {
  const [kind, className] = EXPORTERS[signal].grpc;
  const sdkNode = createRequire(installedAt).resolve('@opentelemetry/sdk-node');
  return createRequire(sdkNode)(`@opentelemetry/exporter-${kind}-otlp-grpc`)[className];
}

function describeCause(code: unknown, error: Error | undefined, isGrpc: boolean): string {
  if (typeof code === 'number') return `${isGrpc ? 'gRPC' : 'HTTP'} status ${code}`;
  if (typeof code === 'string') return code;
  if (!error) return 'it answered that it is overloaded or unavailable';
  return error.message === 'Request timed out' ? 'no answer' : error.name;
}
