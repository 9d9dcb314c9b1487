// Reads google.rpc.RetryInfo from the google.rpc.Status that a gRPC server sends with an error.
import { PbfReader } from 'pbf';

const STATUS_DETAILS = 3;
const ANY = { typeUrl: 1, value: 2 } as const;
const RETRY_DELAY = 1;
const DURATION = { seconds: 1, nanos: 2 } as const;

/** Absent if the status has no RetryInfo, or cannot be read. */
export function retryDelayMs(status: Uint8Array): number | undefined {
  try {
    const detail = valuesOf(status, STATUS_DETAILS, bytes).find((any) =>
      valuesOf(any, ANY.typeUrl, (reader) => reader.readString())[0]?.endsWith('/google.rpc.RetryInfo'),
    );
    if (!detail) return undefined;
    const [delay] = valuesOf(detail, ANY.value, bytes).flatMap((info) => valuesOf(info, RETRY_DELAY, bytes));
    const part = (field: number): number =>
      (delay && valuesOf(delay, field, (reader) => reader.readVarint(true))[0]) ?? 0;
    return part(DURATION.seconds) * 1000 + part(DURATION.nanos) / 1e6;
  } catch {
    return undefined;
  }
}

function bytes(reader: PbfReader): Uint8Array {
  return reader.readBytes();
}

function valuesOf<Value>(message: Uint8Array, wanted: number, read: (reader: PbfReader) => Value): Value[] {
  const reader = new PbfReader(message);
  const values: Value[] = [];
  for (let field = reader.nextField(); field; field = reader.nextField())
    if (field === wanted) values.push(read(reader));
  return values;
}
