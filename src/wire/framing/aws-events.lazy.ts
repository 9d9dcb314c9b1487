import { EventStreamCodec } from '@smithy/eventstream-codec';
import { HeldBytes, MAX_HELD_BYTES, parseFrame, type Framer, type FrameSink } from './frames.ts';

/** Each message begins with its own length. */
const LENGTH_BYTES = 4;
const utf8 = new TextDecoder();

/** AWS's binary event stream. Frames take the form in which Bedrock's client gives them. */
export function awsEvents(sink: FrameSink): Framer {
  return new AwsEvents(sink);
}

class AwsEvents implements Framer {
  private readonly codec = new EventStreamCodec((bytes) => utf8.decode(bytes as Uint8Array), Buffer.from);
  private readonly held = new HeldBytes();
  private neededBytes = LENGTH_BYTES;

  constructor(private readonly sink: FrameSink) {}

  feed(bytes: Buffer): void {
    if (this.neededBytes > MAX_HELD_BYTES) return;
    this.held.add(bytes);
    if (this.held.size < this.neededBytes) return;
    try {
      this.held.add(this.readMessages(this.held.take()!));
    } catch {
      this.neededBytes = Infinity;
    }
    if (this.neededBytes > MAX_HELD_BYTES) this.sink.lost();
  }

  end(): void {}

  /** Gives back the start of a message that has not come whole. */
  private readMessages(bytes: Buffer): Buffer {
    for (let rest = bytes; ; rest = rest.subarray(this.neededBytes)) {
      const hasLength = rest.length >= LENGTH_BYTES;
      this.neededBytes = hasLength ? rest.readUInt32BE() : LENGTH_BYTES;
      if (!hasLength || rest.length < this.neededBytes) return rest;
      const { headers, body } = this.codec.decode(rest.subarray(0, this.neededBytes));
      const kind = (headers[':event-type'] ?? headers[':exception-type'])?.value ?? 'internalServerException';
      this.sink.frame({ [String(kind)]: parseFrame(utf8.decode(body)) ?? {} });
    }
  }
}
