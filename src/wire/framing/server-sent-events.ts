import { createParser, type EventSourceParser } from 'eventsource-parser';
import { StringDecoder } from 'node:string_decoder';
import { fields, type Fields } from '../json.ts';
import { MAX_HELD_BYTES, parseFrame, type Framer, type FrameSink } from './frames.ts';

const LF = 0x0a;
const CR = 0x0d;
const PING = /^(ping|keepalive)$/;

export class ServerSentEvents implements Framer {
  private readonly decoder = new StringDecoder();
  private readonly parser: EventSourceParser;

  constructor(sink: FrameSink) {
    this.parser = createParser({
      maxBufferSize: MAX_HELD_BYTES,
      onEvent({ event, data }) {
        if (data.startsWith('[DONE]')) sink.done();
        else if (event === 'error') sink.frame(asErrorFrame(fields(parseFrame(data))));
        else if (data !== '' && !(event && PING.test(event))) sink.frame(data);
      },
      onError: ({ type }) => {
        if (type !== 'max-buffer-size-exceeded') return;
        sink.lost();
        this.parser.reset();
      },
    });
  }

  feed(bytes: Buffer): void {
    this.parser.feed(this.decoder.write(bytes));
  }

  end(): void {
    this.parser.feed('\n\n');
  }
}

/** Readers do not see an event's name, which is all that marks some servers' errors. */
function asErrorFrame(frame: Fields): Fields {
  return { ...frame, type: 'error', error: frame.error ?? frame };
}

/** True if nothing of a frame is left over after these bytes. */
export function endsWithBlankLine(bytes: Buffer): boolean {
  const last = bytes.length - 1;
  return bytes[last] === LF && (bytes[last - 1] === LF || (bytes[last - 1] === CR && bytes[last - 2] === LF));
}
