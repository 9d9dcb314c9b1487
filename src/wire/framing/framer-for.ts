// Splits a response body into frames, however its bytes were split on the way.
import { openingOf, type Framer, type FrameSink } from './frames.ts';
import { ServerSentEvents } from './server-sent-events.ts';
import { JsonLines, WholeBody } from './whole-texts.ts';

/** Gives the framer for a body's first bytes. Those decide only where a stream's content type does not. */
export function framerFor(contentType: string, streamed: boolean, firstBytes: Buffer, sink: FrameSink): Framer {
  if (contentType.includes('event-stream')) return new ServerSentEvents(sink);
  // The rarer framers bring large libraries, which are kept off the start-up path.
  if (contentType.includes('amazon.eventstream'))
    return (require('./aws-events.lazy.ts') as typeof import('./aws-events.lazy.ts')).awsEvents(sink);
  if (!streamed) return new WholeBody(sink);
  if (/ndjson|jsonl/.test(contentType)) return new JsonLines(sink);
  const opening = openingOf(firstBytes);
  return opening === undefined ? new AfterWhiteSpace(sink) : framerOpenedBy(opening, sink);
}

function framerOpenedBy(opening: string, sink: FrameSink): Framer {
  if (opening !== '[' && opening !== '{') return new ServerSentEvents(sink);
  return (require('./json-values.lazy.ts') as typeof import('./json-values.lazy.ts')).jsonValues(opening === '[', sink);
}

/** A gateway may keep its connection alive with white space, which says nothing yet about the framing. */
class AfterWhiteSpace implements Framer {
  private framer?: Framer;

  constructor(private readonly sink: FrameSink) {}

  feed(bytes: Buffer): void {
    const opening = this.framer ? undefined : openingOf(bytes);
    if (opening !== undefined) this.framer = framerOpenedBy(opening, this.sink);
    this.framer?.feed(bytes);
  }

  end(): void {
    this.framer?.end();
  }
}
