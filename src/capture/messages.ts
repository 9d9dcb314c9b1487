import { jsonText } from '../support/text.ts';
import type { Message, Part, Prompt } from '../wire/messages.ts';
import { Transcript } from '../wire/transcript.ts';
import { LOOKAHEAD_CHARS, releaseText } from './content.ts';
import type { ContentPolicy } from './policy.ts';

const MAX_PART_CHARS = 16_384;
const MAX_ATTRIBUTE_CHARS = 65_536;
/** What a part or a message is charged for its keys, ids and punctuation. */
const STRUCTURE_CHARS = 64;
const CUT_MARK = '…[cut]';

/** A call's messages as JSON text: redacted by policy, and cut to size with the JSON kept whole. */
export class CapturedMessages {
  readonly system: string | undefined;
  readonly input: string | undefined;
  output: string | undefined;
  truncated = false;
  readonly transcript = new Transcript(MAX_PART_CHARS + LOOKAHEAD_CHARS);
  private room = 0;

  /** The prompt is written out at once, since apps go on to change their message lists. */
  constructor(
    prompt: Prompt | undefined,
    private readonly policy: ContentPolicy,
  ) {
    this.room = MAX_ATTRIBUTE_CHARS;
    if (prompt?.system?.length) this.system = JSON.stringify(this.fitParts(prompt.system));
    // The latest turns say most about a call, so the oldest are left out.
    if (prompt?.messages.length) this.input = JSON.stringify(this.fit(prompt.messages.toReversed()).toReversed());
  }

  finish(finishReasons: readonly (string | undefined)[]): void {
    const messages = this.transcript.messages(finishReasons);
    if (messages.length > 0) this.output = JSON.stringify(this.fit(messages));
    this.truncated ||= this.transcript.overflowed;
  }

  private fit(messages: Message[]): Message[] {
    this.room = MAX_ATTRIBUTE_CHARS;
    return this.whileRoom(messages, (message) => ({ ...message, parts: this.fitParts(message.parts) }));
  }

  private fitParts(parts: Part[]): Part[] {
    return this.whileRoom(parts, (part) => {
      if (part.type === 'omitted') return part;
      if (part.type === 'tool_call') return { ...part, arguments: this.fitValue(part.arguments) };
      if (part.type === 'tool_call_response') return { ...part, response: this.fitValue(part.response) };
      return { ...part, content: this.fitText(part.content) };
    });
  }

  private whileRoom<T>(list: T[], fitOne: (item: T) => T): T[] {
    const kept: T[] = [];
    for (const item of list) {
      this.room -= STRUCTURE_CHARS;
      if (this.room <= 0) {
        this.truncated = true;
        break;
      }
      kept.push(fitOne(item));
    }
    return kept;
  }

  /** Tool data stays structured unless a cut or the redactor has broken its JSON. */
  private fitValue(value: unknown): unknown {
    const text = this.fitText(typeof value === 'string' ? value : jsonText(value));
    try {
      return /^\s*[[{]/.test(text) ? JSON.parse(text) : text;
    } catch {
      return text;
    }
  }

  private fitText(text: string): string {
    const maxChars = Math.min(MAX_PART_CHARS, this.room);
    const released = releaseText(text, maxChars, this.policy) ?? '';
    this.room -= Math.min(text.length, maxChars);
    if (text.length <= maxChars) return released;
    this.truncated = true;
    return released + CUT_MARK;
  }
}
