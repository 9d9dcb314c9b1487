import { HeldBytes, type Framer, type FrameSink } from './frames.ts';

const LF = 0x0a;
const utf8 = new TextDecoder();

export class WholeBody implements Framer {
  private readonly held = new HeldBytes();

  constructor(private readonly sink: FrameSink) {}

  feed(bytes: Buffer): void {
    this.held.add(bytes);
  }

  end(): void {
    const bytes = this.held.take();
    const text = bytes && utf8.decode(bytes).trim();
    if (text === undefined) this.sink.lost();
    else if (text !== '') this.sink.frame(text);
  }
}

export class JsonLines extends WholeBody {
  override feed(bytes: Buffer): void {
    let start = 0;
    for (let lineEnd = bytes.indexOf(LF); lineEnd !== -1; lineEnd = bytes.indexOf(LF, start)) {
      super.feed(bytes.subarray(start, lineEnd));
      this.end();
      start = lineEnd + 1;
    }
    if (start < bytes.length) super.feed(bytes.subarray(start));
  }
}
