// minizlib drives Node's zlib synchronously. Its streams would give a frame only after the app may have exited.
import { MAX_HELD_BYTES } from '../../wire/framing/frames.ts';
import type * as Minizlib from 'minizlib';

const CLASS_OF_ENCODING = new Map<string, 'Unzip' | 'BrotliDecompress' | 'ZstdDecompress'>([
  ['gzip', 'Unzip'],
  ['x-gzip', 'Unzip'],
  ['deflate', 'Unzip'],
  ['br', 'BrotliDecompress'],
  ['zstd', 'ZstdDecompress'],
]);

export class Decompressor {
  private stream?: InstanceType<(typeof Minizlib)['Unzip' | 'BrotliDecompress' | 'ZstdDecompress']>;
  private output: Buffer[] = [];

  constructor(encoding: string) {
    const className = CLASS_OF_ENCODING.get(encoding);
    // Node 20 has no zstd.
    if (!className || !(className in require('node:zlib'))) return;
    const { [className]: Stream } = require('minizlib') as typeof Minizlib;
    this.stream = new Stream({ maxOutputLength: MAX_HELD_BYTES } as Minizlib.ZlibOptions);
    this.stream.on('data', (bytes: Buffer) => this.output.push(bytes));
    this.stream.on('error', () => (this.stream = undefined));
  }

  /** What these bytes add to the output, or nothing if the body cannot be decompressed. */
  inflate(bytes: Buffer): Buffer | undefined {
    this.stream?.write(bytes);
    return this.stream && Buffer.concat(this.output.splice(0));
  }

  close(): void {
    this.stream?.close();
    this.stream = undefined;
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
