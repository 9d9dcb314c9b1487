import { jsonText } from '../support/text.ts';
import { shortText } from './json.ts';
import type { Message, Part } from './messages.ts';

type ToolCall = Extract<Part, { type: 'tool_call' }> & { arguments: string };

const MAX_PARTS = 256;

/** Assembles a response's messages from its deltas. It exists only when content is captured, and is bounded. */
export class Transcript {
  /** True if parts were left out. A part that is too long is kept just past the limit, for its reader to cut. */
  overflowed = false;
  private readonly partsByChoice = new Map<number, Part[]>();
  private readonly toolCalls = new Map<string, ToolCall>();
  private partCount = 0;

  constructor(private readonly maxPartChars: number) {}

  addText(choice: number, type: 'text' | 'reasoning', delta: string): void {
    const last = this.partsByChoice.get(choice)?.at(-1);
    if (last?.type === type) last.content = this.extend(last.content, delta);
    else this.addPart(choice, { type, content: this.extend('', delta) });
  }

  /** Deltas with the same `key` belong to one call. Without a key, this is a whole call. */
  addToolCall(choice: number, key: unknown, id: unknown, toolName: unknown, input: unknown): void {
    const slot = typeof key === 'number' || typeof key === 'string' ? `${choice}:${key}` : undefined;
    let call = slot === undefined ? undefined : this.toolCalls.get(slot);
    if (!call) {
      call = { type: 'tool_call', id: undefined, name: undefined, arguments: '' };
      if (!this.addPart(choice, call)) return;
      if (slot !== undefined) this.toolCalls.set(slot, call);
    }
    call.id ??= shortText(id);
    call.name ??= shortText(toolName);
    if (input === undefined || input === null) return;
    call.arguments = this.extend(call.arguments, typeof input === 'string' ? input : jsonText(input));
  }

  clear(): void {
    this.partsByChoice.clear();
    this.toolCalls.clear();
    this.partCount = 0;
  }

  messages(finishReasons: readonly (string | undefined)[]): Message[] {
    return [...this.partsByChoice]
      .toSorted(([a], [b]) => a - b)
      .map(([choice, parts]) => ({ role: 'assistant', parts, finish_reason: finishReasons[choice] }));
  }

  private addPart(choice: number, part: Part): boolean {
    if (this.partCount === MAX_PARTS) {
      this.overflowed = true;
      return false;
    }
    this.partCount++;
    const parts = this.partsByChoice.get(choice);
    if (parts) parts.push(part);
    else this.partsByChoice.set(choice, [part]);
    return true;
  }

  private extend(text: string, delta: string): string {
    return text.length > this.maxPartChars ? text : text + delta.slice(0, this.maxPartChars + 1 - text.length);
  }
}
