import { count, fields, items, type Fields } from './json.ts';
import { textPrompt } from './messages.ts';
import { chatPrompt } from './openai-chat.ts';
import { parametersIn } from './parameters.ts';
import { millisecondsIn, type ServerTimes } from './server-reports.ts';
import type { Wire } from './wire.ts';

const MS_PER_NANOSECOND = 1e-6;

/** Ollama's own API. `/api/chat` puts its output in a `message`, and `/api/generate` in the line itself. */
export const ollama: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const line = fields(payload);
    const message = fields(line.message);
    reading.identify(undefined, line.model);
    reading.addReasoning(message.thinking ?? line.thinking);
    reading.addText(message.content ?? line.response);
    for (const call of items(message.tool_calls)) {
      const { id, function: target } = fields(call);
      reading.addToolCall(undefined, id, fields(target).name, fields(target).arguments);
    }
    if (line.image) reading.isOutput = true;
    if (line.error) reading.error = line.error;
    if (line.done !== true) return;
    reading.finishChoice(line.done_reason);
    reading.finished = true;
    reading.setUsage({ input: count(line.prompt_eval_count), output: count(line.eval_count) });
    reading.serverTimes = timesIn(line);
  },

  parameters(body) {
    const { options, format } = fields(body);
    // A format is "json" or a JSON schema.
    return { ...parametersIn(options, format ? 'json' : undefined), maxTokens: count(fields(options).num_predict) };
  },
  prompt(body) {
    const { messages, prompt, system } = fields(body);
    return messages ? chatPrompt(body) : textPrompt(prompt, system);
  },
};

/** `/api/embed`. The older `/api/embeddings` reports nothing but its vector. */
export const ollamaEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    const response = fields(payload);
    reading.identify(undefined, response.model);
    reading.setUsage({ input: count(response.prompt_eval_count) });
    reading.serverTimes = timesIn(response);
    if (response.error) reading.error = response.error;
  },
};

function timesIn(line: Fields): ServerTimes {
  return {
    loadMs: millisecondsIn(line.load_duration, MS_PER_NANOSECOND),
    promptMs: millisecondsIn(line.prompt_eval_duration, MS_PER_NANOSECOND),
    generationMs: millisecondsIn(line.eval_duration, MS_PER_NANOSECOND),
    generatedTokens: count(line.eval_count),
  };
}
