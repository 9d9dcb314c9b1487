// The loopback server of one measured process: an OTLP/protobuf sink, and a provider for rows that use real HTTP.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import protobuf from 'protobufjs';
import { createProvider } from '../test/support/provider.ts';

/** The few fields of an OTLP trace export that are read. */
const TraceExport = protobuf
  .parse(
    `syntax = "proto3";
    message Export { repeated Resource resources = 1; }
    message Resource { repeated Scope scopes = 2; }
    message Scope { repeated Span spans = 2; }
    message Span {
      bytes parent = 4; int32 kind = 6; fixed64 start = 7; repeated Attribute attributes = 9; repeated Event events = 11;
    }
    message Event { repeated Attribute attributes = 3; }
    message Attribute { string key = 1; Value value = 2; }
    message Value { oneof kind { int64 whole = 3; double fraction = 4; } }`,
  )
  .root.lookupType('Export');

/** The number under `gen_ai.stream.${name}` on a span or an event. */
export function figure({ attributes }, name) {
  const value = attributes.find(({ key }) => key === `gen_ai.stream.${name}`)?.value;
  return value && Number(value[value.kind]);
}

export const countTraces = (spans) => spans.filter(({ parent }) => parent.length === 0).length;

export async function startSink(scripts) {
  const provider = createProvider(scripts);
  const received = { '/v1/traces': [], '/v1/metrics': [], '/v1/logs': [] };
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (!received[request.url]) return provider.serve(request, String(body), response);
    received[request.url].push(body);
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
      // The cloud detectors, on by default in one peer, would call metadata addresses.
      OTEL_NODE_RESOURCE_DETECTORS: 'env,host,os,process,serviceinstance',
    },
    traceExports: () => received['/v1/traces'].length,
    /** Decodes only now, so that the sink takes little CPU while anything is measured. */
    close() {
      server.close().closeAllConnections();
      const spans = received['/v1/traces']
        .flatMap((body) => TraceExport.decode(body).resources)
        .flatMap(({ scopes }) => scopes)
        .flatMap((scope) => scope.spans);
      return { spans, hasMetrics: received['/v1/metrics'].length > 0 };
    },
  };
}
