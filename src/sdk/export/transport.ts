// Sends one serialized request. OTel's exporters serialize and retry on their own, hide the status of what they retry
// and need the thread pool, so we take only their reading of the standard variables.
import { grpcTransport } from './grpc-transport.ts';
import { httpTransport } from './http-transport.ts';
import type { OtlpTarget, Signal } from './otlp-target.ts';
import { causeOf, type Answer, type Send } from './send-result.ts';
import { serializerOf } from './serializers.ts';

const REJECTED_FIELD = { traces: 'rejectedSpans', metrics: 'rejectedDataPoints', logs: 'rejectedLogRecords' } as const;
/** This machine is short of something for now. */
const SHORTAGES: readonly string[] = ['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM', 'EAGAIN'];

/** `installedAt` is a file of this package, from which gRPC is found if it is asked for. */
export function createSend(signal: Signal, target: OtlpTarget, installedAt: string): Send {
  const transport =
    target.protocol === 'grpc' ? grpcTransport(signal, target.url, installedAt) : httpTransport(signal, target);

  function rejectedIn(response: Uint8Array): number {
    try {
      const { partialSuccess } = serializerOf(signal, target).deserializeResponse(response);
      return Math.max(0, Number(Object(partialSuccess)[REJECTED_FIELD[signal]]) || 0);
    } catch {
      return 0;
    }
  }

  return async (body, timeoutMs) => {
    const answer = await transport(body, timeoutMs).catch(retryAfterError);
    return answer.status === 'taken' ? { status: 'sent', rejected: rejectedIn(answer.response) } : answer;
  };
}

/** Only the collector can refuse a batch. Any error on the way to it may pass. */
function retryAfterError(error: unknown): Answer {
  const cause = causeOf(error);
  return { status: 'retry', trouble: SHORTAGES.includes(cause) ? 'busy' : 'down', cause };
}
