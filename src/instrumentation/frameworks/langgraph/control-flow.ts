import { fields } from '../../../wire/json.ts';

/** LangGraph throws to pause at an interrupt and to send a `Command` to a parent graph, through any scope between. */
export function isControlFlow(error: unknown): boolean {
  return fields(error).is_bubble_up === true;
}
