// Messages in the form of the GenAI conventions. Media has a part that names its kind and holds no data.
import { fields, items, shortText, type Fields } from './json.ts';
import * as parts from './parts.ts';

export type Part =
  | { type: 'text' | 'reasoning'; content: string }
  | { type: 'tool_call'; id: string | undefined; name: string | undefined; arguments: unknown }
  | { type: 'tool_call_response'; id: string | undefined; response: unknown }
  | { type: 'omitted'; original_type: string | undefined };

export interface Message {
  role: string;
  parts: Part[];
  finish_reason?: string;
}

export interface Prompt {
  system?: Part[];
  messages: Message[];
}

/** Converts a list of `{ role, … }` objects. */
export function messageList(list: unknown, partsOf: (message: Fields) => Part[]): Message[] {
  return items(list).map((entry) => ({ role: shortText(fields(entry).role) ?? 'user', parts: partsOf(fields(entry)) }));
}

/** The prompt of a format that completes a text. A list is a batch of prompts. */
export function textPrompt(prompt: unknown, system?: unknown): Prompt {
  const texts = [prompt].flat().flatMap((entry) => parts.text(entry));
  return { system: parts.text(system), messages: texts.map((part) => ({ role: 'user', parts: [part] })) };
}

/** Converts messages whose content is a string, or a list of blocks in the format's own form. */
export function blockMessages(list: unknown, partsOfBlock: (block: Fields) => Part[]): Message[] {
  return messageList(list, ({ content }) =>
    Array.isArray(content) ? content.map(fields).flatMap(partsOfBlock) : parts.text(content),
  );
}
