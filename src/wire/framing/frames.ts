/** The most that is held of a request's body, a whole response or one frame. */
export const MAX_HELD_BYTES = 128 * 1024 * 1024;

export interface FrameSink {
  /** JSON text, or a value where framing had to parse it. Pings, which clients hide too, are left out. */
  frame(payload: unknown): void;
  /** The `[DONE]` with which OpenAI's streams close. */
  done(): void;
  /** Something was too large to hold, or could not be split, so a finish may have gone unseen. */
  lost(): void;
}

export interface Framer {
  feed(bytes: Buffer): void;
  /** The body has ended, perhaps without the line end that closes its last frame. */
  end(): void;
}

/** A frame's value, or nothing if it is not JSON. */
export function parseFrame(payload: unknown): unknown {
  try {
    return typeof payload === 'string' ? JSON.parse(payload) : payload;
  } catch {
    return undefined;
  }
}

/** The first character that is not JSON's white space, if these bytes have one. */
export function openingOf(bytes: Buffer): string | undefined {
  const first = bytes.find((byte) => byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09);
  return first === undefined ? undefined : String.fromCharCode(first);
}

/** Collects bytes up to the limit, past which it holds none. */
export class HeldBytes {
  size = 0;
  private chunks: Buffer[] = [];

  get isTooLarge(): boolean {
    return this.size > MAX_HELD_BYTES;
  }

  add(bytes: Buffer): void {
    this.size += bytes.length;
    if (this.isTooLarge) this.chunks = [];
    else this.chunks.push(bytes);
  }

  /** Gives what is held, and starts again. */
  take(): Buffer | undefined {
    const { chunks, isTooLarge } = this;
    this.chunks = [];
    this.size = 0;
    return isTooLarge ? undefined : chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
  }
}
