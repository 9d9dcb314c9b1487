// OTLP over gRPC: https://opentelemetry.io/docs/specs/otlp/#otlpgrpc
import type * as Grpc from '@grpc/grpc-js';
import type * as GrpcBase from '@opentelemetry/otlp-grpc-exporter-base';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, sep } from 'node:path';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../../support/product.ts';
import type { Signal } from './otlp-target.ts';
import { retryDelayMs } from './retry-info.ts';
import { NO_ANSWER, type Answer, type Transport } from './send-result.ts';

const SERVICES = { traces: 'trace.v1.Trace', metrics: 'metrics.v1.Metrics', logs: 'logs.v1.Logs' } as const;
const DEADLINE_EXCEEDED = 4;
const RESOURCE_EXHAUSTED = 8;
/** CANCELLED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS. */
const RETRYABLE_CODES: readonly number[] = [1, 10, 11, 14, 15];
/** gRPC has no code for this. These are the words of grpc-go and grpc-js, grpc-java, tonic, and a proxy's 413. */
const TOO_LARGE = /larger than|exceeds maximum size|length too large|status code 413/i;

export function grpcTransport(signal: Signal, url: string, installedAt: string): Transport {
  const { grpc, base } = loadGrpc(installedAt);
  const config = base.convertLegacyOtlpGrpcOptions({ url }, signal.toUpperCase());
  const path = `/opentelemetry.proto.collector.${SERVICES[signal]}Service/Export`;
  const channelOptions: Grpc.ChannelOptions = {
    'grpc.default_compression_algorithm':
      grpc.compressionAlgorithms[config.compression === 'gzip' ? 'gzip' : 'identity'],
    'grpc.primary_user_agent': `${PRODUCT_NAME}/${PRODUCT_VERSION}`,
    // A new client gets a new connection, and asks DNS for nothing but the address.
    'grpc.use_local_subchannel_pool': 1,
    'grpc.service_config_disable_resolution': 1,
  };
  let current: Grpc.Client | undefined;

  return (body, timeoutMs) =>
    new Promise((resolve) => {
      const client = (current ??= new grpc.Client(config.url, config.credentials(), channelOptions));
      const options = { deadline: Date.now() + timeoutMs };
      client.makeUnaryRequest(path, asIs, asIs, Buffer.from(body), config.metadata(), options, (error, response) => {
        if (!error) return resolve({ status: 'taken', response: response! });
        const isConnected = client.getChannel().getConnectivityState(false) === grpc.connectivityState.READY;
        // After a failed connection, grpc-js fails every call for up to two minutes, even if the collector is back.
        if (current === client && (!isConnected || error.code === DEADLINE_EXCEEDED)) {
          current = undefined;
          client.close();
        }
        resolve(answerOf(error, isConnected));
      });
    });
}

function asIs(bytes: Buffer): Buffer {
  return bytes;
}

function answerOf({ code, details, metadata }: Grpc.ServiceError, isConnected: boolean): Answer {
  if (code === DEADLINE_EXCEEDED) return NO_ANSWER;
  const cause = `gRPC status ${code}`;
  const [status] = metadata?.get('grpc-status-details-bin') ?? [];
  const afterMs = status instanceof Uint8Array ? retryDelayMs(status) : undefined;
  const isRetryable = RETRYABLE_CODES.includes(code);
  if (afterMs !== undefined && (isRetryable || code === RESOURCE_EXHAUSTED))
    return { status: 'retry', trouble: 'busy', cause, afterMs };
  if (TOO_LARGE.test(details)) return { status: 'too-large', cause };
  return isRetryable
    ? { status: 'retry', trouble: isConnected ? 'busy' : 'down', cause }
    : { status: 'refused', cause };
}

/** gRPC is large, so it is not inlined. It comes with sdk-node, and is found link by link for pnpm's sake. */
function loadGrpc(installedAt: string): { grpc: typeof Grpc; base: typeof GrpcBase } {
  // In a bundle, `installedAt` is the app's own file, or under Turbopack a name that is not on disk.
  const nearby = existsSync(installedAt) ? installedAt : join(process.cwd(), sep);
  const basePath = ['sdk-node', 'exporter-trace-otlp-grpc', 'otlp-grpc-exporter-base'].reduce(
    (from, name) => createRequire(from).resolve(`@opentelemetry/${name}`),
    createRequire(nearby).resolve(PRODUCT_NAME),
  );
  const load = createRequire(basePath);
  return { grpc: load('@grpc/grpc-js'), base: load(basePath) };
}
