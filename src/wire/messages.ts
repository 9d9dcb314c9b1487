// Messages in the form of the GenAI conventions. Media has a part that names its kind and holds no data.
import { fields, items, name, type Fields } from './json.ts';

export type Part =
  | { type: 'text' | 'reasoning'; content: string }
  | { type: 'tool_call'; id: string | undefined; name: string | undefined; arguments: unknown }
  | { type: 'tool_call_response'; id: string | undefined; response: unknown }
  | { type: 'omitted'; original_type: string | undefined };

export interface Message {
  role: string;
  parts: Part[];
  finish_reason?: string | undefined;
}

export interface Prompt {
  system?: Part[];
  messages: Message[];
}

export function textParts(content: unknown, type: 'text' | 'reasoning' = 'text'): Part[] {
  return typeof content === 'string' && content !== '' ? [{ type, content }] : [];
}

export function toolCallPart(id: unknown, toolName: unknown, input: unknown): Part {
  return { type: 'tool_call', id: name(id), name: name(toolName), arguments: input };
}

export function toolResponsePart(id: unknown, response: unknown): Part {
  return { type: 'tool_call_response', id: name(id), response };
}

export function omittedPart(type: unknown): Part {
  return { type: 'omitted', original_type: name(type) };
}

/** Content that is a string, or a list of blocks of which only those with a `text` are kept. */
export function contentParts(content: unknown): Part[] {
  if (!Array.isArray(content)) return textParts(content);
  return content.flatMap((block) => {
    const { text, type } = fields(block);
    return typeof text === 'string' ? textParts(text) : [omittedPart(type)];
  });
}

/** A tool's result with any media blocks left out. */
export function toolResult(content: unknown): unknown {
  return Array.isArray(content) ? contentParts(content) : content;
}

/** Converts a list of `{ role, … }` objects. */
export function messageList(list: unknown, partsOf: (message: Fields) => Part[]): Message[] {
  return items(list).map((entry) => ({ role: name(fields(entry).role) ?? 'user', parts: partsOf(fields(entry)) }));
}

/** Converts messages whose content is a string, or a list of blocks in the format's own form. */
export function blockMessages(list: unknown, partsOfBlock: (block: Fields) => Part[]): Message[] {
  return messageList(list, ({ content }) =>
    Array.isArray(content) ? content.map(fields).flatMap(partsOfBlock) : textParts(content),
  );
}
