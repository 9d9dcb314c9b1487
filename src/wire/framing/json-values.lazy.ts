import { JSONParser } from '@streamparser/json';
import { MAX_HELD_BYTES, type Framer, type FrameSink } from './frames.ts';

/** Gemini's stream without `alt=sse` is one array. Other servers send objects one after another as plain JSON. */
export function jsonValues(isArray: boolean, sink: FrameSink): Framer {
  return new JsonValues(isArray, sink);
}

class JsonValues implements Framer {
  private parser: JSONParser | undefined;
  private pendingBytes = 0;

  constructor(
    isArray: boolean,
    private readonly sink: FrameSink,
  ) {
    this.parser = new JSONParser({ paths: [isArray ? '$.*' : '$'], keepStack: false, separator: '' });
    this.parser.onError = () => this.giveUp();
    this.parser.onValue = ({ value }) => {
      this.pendingBytes = 0;
      sink.frame(value);
    };
  }

  feed(bytes: Buffer): void {
    this.pendingBytes += bytes.length;
    if (this.pendingBytes > MAX_HELD_BYTES) this.giveUp();
    this.parser?.write(bytes);
  }

  end(): void {}

  private giveUp(): void {
    if (this.parser) this.sink.lost();
    this.parser = undefined;
  }
}
