import type { OtlpTarget, Signal } from './otlp-target.ts';
import * as otlp from '@opentelemetry/otlp-transformer';

const SERIALIZERS = {
  traces: { json: otlp.JsonTraceSerializer, protobuf: otlp.ProtobufTraceSerializer },
  metrics: { json: otlp.JsonMetricsSerializer, protobuf: otlp.ProtobufMetricsSerializer },
  logs: { json: otlp.JsonLogsSerializer, protobuf: otlp.ProtobufLogsSerializer },
};

export function serializerOf<Of extends Signal>(signal: Of, target: OtlpTarget): (typeof SERIALIZERS)[Of]['json'] {
  return SERIALIZERS[signal][target.protocol === 'http/json' ? 'json' : 'protobuf'];
}
