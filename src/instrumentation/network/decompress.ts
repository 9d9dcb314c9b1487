// minizlib drives Node's zlib synchronously. Its streams would give a frame only after the app may have exited.
import { MAX_HELD_BYTES } from '../../wire/framing/frames.ts';
import { fields } from '../../wire/json.ts';
import type * as Minizlib from 'minizlib';

type ClassName = 'Unzip' | 'InflateRaw' | 'BrotliDecompress' | 'ZstdDecompress';

const CLASS_OF_ENCODING = new Map<string, ClassName>([
  ['gzip', 'Unzip'],
  ['x-gzip', 'Unzip'],
  ['deflate', 'Unzip'],
  ['br', 'BrotliDecompress'],
  ['zstd', 'ZstdDecompress'],
]);

export class Decompressor {
  /** True if the bytes are not what their encoding says, so that no client can read them either. */
  isCorrupt = false;
  private stream?: InstanceType<(typeof Minizlib)[ClassName]>;
  private hasBegun = false;
  private output: Buffer[] = [];

  constructor(private readonly encoding: string) {}

  /** What these bytes add to the output, or nothing if the body cannot be decompressed. */
  inflate(bytes: Buffer): Buffer | undefined {
    if (bytes.length === 0) return bytes;
    if (!this.hasBegun) this.begin(bytes[0]!);
    this.stream?.write(bytes);
    return this.stream && Buffer.concat(this.output.splice(0));
  }

  close(): void {
    this.stream?.close();
    this.stream = undefined;
  }

  private begin(firstByte: number): void {
    this.hasBegun = true;
    // Some servers leave out zlib's wrapper. undici tells so by the same bits.
    const isRaw = this.encoding === 'deflate' && (firstByte & 0x0f) !== 0x08;
    const className = isRaw ? 'InflateRaw' : CLASS_OF_ENCODING.get(this.encoding);
    // Node 20 has no zstd.
    if (!className || !(className in require('node:zlib'))) return;
    const { [className]: Stream } = require('./minizlib.lazy.ts') as typeof import('./minizlib.lazy.ts');
    this.stream = new Stream({ maxOutputLength: MAX_HELD_BYTES } as Minizlib.ZlibOptions);
    this.stream.on('data', (bytes: Buffer) => this.output.push(bytes));
    this.stream.on('error', (error) => {
      this.isCorrupt = fields(error).code !== 'ERR_BUFFER_TOO_LARGE';
      this.stream = undefined;
    });
  }
}

export function decompressorFor(contentEncoding: string | undefined): Decompressor | undefined {
  const encoding = contentEncoding?.trim().toLowerCase();
  return encoding && encoding !== 'identity' ? new Decompressor(encoding) : undefined;
}

export function inflateWhole(bytes: Buffer | undefined, contentEncoding: string | undefined): Buffer | undefined {
  const decompressor = bytes && decompressorFor(contentEncoding);
  const inflated = decompressor ? decompressor.inflate(bytes) : bytes;
  decompressor?.close();
  return inflated;
}
