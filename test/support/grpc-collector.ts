// A real gRPC server for OTLP's traces, on loopback.
import { Metadata, Server, ServerCredentials } from '@grpc/grpc-js';
import { promisify } from 'node:util';
import { PbfWriter } from 'pbf';
import { onTestFinished } from 'vitest';

const asIs = (bytes) => bytes;

/** The trailers of a google.rpc.Status that holds a RetryInfo. */
export function retryInfo(delayMs) {
  const nested = (field, write) => (_, writer) => writer.writeMessage(field, write);
  const duration = (_, writer) => {
    writer.writeVarintField(1, Math.floor(delayMs / 1000));
    writer.writeVarintField(2, (delayMs % 1000) * 1e6);
  };
  const status = new PbfWriter();
  status.writeMessage(3, (_, any) => {
    any.writeStringField(1, 'type.googleapis.com/google.rpc.RetryInfo');
    any.writeMessage(2, nested(1, duration));
  });
  const metadata = new Metadata();
  metadata.set('grpc-status-details-bin', Buffer.from(status.finish()));
  return metadata;
}

/** `refuse(count)` may give the error for that request. Other requests are `taken`. */
export async function grpcCollector({ refuse, options, credentials = ServerCredentials.createInsecure() } = {}) {
  const server = new Server(options);
  const collector = { tries: 0, taken: [] };
  function handle({ request, metadata }, answer) {
    collector.tries++;
    const error = refuse?.(collector.tries);
    if (!error) collector.taken.push({ body: request.toString('latin1'), headers: metadata.getMap() });
    // An empty partial success, as OTel's collector answers.
    answer(error, Buffer.of(0x0a, 0));
  }
  server.register('/opentelemetry.proto.collector.trace.v1.TraceService/Export', handle, asIs, asIs, 'unary');
  const port = await promisify(server.bindAsync).call(server, '127.0.0.1:0', credentials);
  onTestFinished(() => server.forceShutdown());
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_ENDPOINT: `http://localhost:${port}` };
  return Object.assign(collector, { port, env });
}
