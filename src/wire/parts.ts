// Builds the parts of messages.
import { fields, shortText } from './json.ts';
import type { Part } from './messages.ts';

export function text(content: unknown, type: 'text' | 'reasoning' = 'text'): Part[] {
  return typeof content === 'string' && content !== '' ? [{ type, content }] : [];
}

export function toolCall(id: unknown, toolName: unknown, input: unknown): Part {
  return { type: 'tool_call', id: shortText(id), name: shortText(toolName), arguments: input };
}

export function toolResponse(id: unknown, response: unknown): Part {
  return { type: 'tool_call_response', id: shortText(id), response };
}

export function omitted(type: unknown): Part {
  return { type: 'omitted', original_type: shortText(type) };
}

/** Content that is a string, or a list of blocks of which only those with a `text` are kept. */
export function ofContent(content: unknown): Part[] {
  if (!Array.isArray(content)) return text(content);
  return content.flatMap((block) => {
    const { text: given, type } = fields(block);
    return typeof given === 'string' ? text(given) : [omitted(type)];
  });
}

/** A tool's result with any media blocks left out. */
export function toolResult(content: unknown): unknown {
  return Array.isArray(content) ? ofContent(content) : content;
}
