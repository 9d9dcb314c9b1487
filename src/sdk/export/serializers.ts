import {
  JsonLogsSerializer,
  JsonMetricsSerializer,
  JsonTraceSerializer,
  ProtobufLogsSerializer,
  ProtobufMetricsSerializer,
  ProtobufTraceSerializer,
} from '@opentelemetry/otlp-transformer';
import type { OtlpTarget, Signal } from './otlp-target.ts';

const JSON_SERIALIZERS = { traces: JsonTraceSerializer, metrics: JsonMetricsSerializer, logs: JsonLogsSerializer };
const PROTOBUF_SERIALIZERS = {
  traces: ProtobufTraceSerializer,
  metrics: ProtobufMetricsSerializer,
  logs: ProtobufLogsSerializer,
};

export function serializerOf<Of extends Signal>(signal: Of, { protocol }: OtlpTarget): (typeof JSON_SERIALIZERS)[Of] {
  return (protocol === 'http/json' ? JSON_SERIALIZERS : PROTOBUF_SERIALIZERS)[signal];
}
