import { fields, items } from './json.ts';
import { textPrompt } from './messages.ts';
import { openAiChat } from './openai-chat.ts';
import { parametersIn } from './parameters.ts';
import type { Wire } from './wire.ts';

/** Legacy completions, whose frames are those of chat with a `text` for a delta. Mistral's FIM sends chat's own. */
export const openAiCompletions: Wire = {
  ...openAiChat,

  parameters(body) {
    const parameters = parametersIn(body);
    // Each prompt of a batch gets `n` choices. A list of numbers is one prompt, in tokens.
    const prompts = items(fields(body).prompt);
    const isBatch = prompts.length > 1 && typeof prompts[0] !== 'number';
    return isBatch ? { ...parameters, choiceCount: prompts.length * (parameters.choiceCount ?? 1) } : parameters;
  },
  prompt: (body) => textPrompt(fields(body).prompt),
};
