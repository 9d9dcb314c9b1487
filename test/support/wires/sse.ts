export const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
export const named = (event) => `event: ${event.type}\n${data(event)}`;

/** Stands wherever content or a secret can: prompts, output, keys, tool data and error text. */
export const CANARY = 'canary-51c9';
export const TOOL_ARGUMENTS = { city: CANARY };
