import { fields, items, type Fields } from './json.ts';
import { messageList, type Part, type Prompt } from './messages.ts';
import { readOpenAiUsage } from './openai-usage.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import { readLlamaTimings, readSecondsTaken } from './server-reports.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

/** Chat completions, from OpenAI and from the servers that imitate it. */
export const openAiChat: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const frame = fields(payload);
    reading.identify(frame.id, frame.model);
    const choices = items(frame.choices);
    for (let i = 0; i < choices.length; i++) readChoice(fields(choices[i]), reading);

    if (frame.error) reading.error = frame.error;
    // Mistral and older vLLM put an error's fields in the frame itself.
    else if (frame.object === 'error' || frame.type === 'error') reading.error = frame;
    reading.noteFingerprintAndTier(frame.system_fingerprint, frame.service_tier);
    if (frame.x_groq) readGroqExtras(fields(frame.x_groq), reading);
    if (frame.usage) {
      readOpenAiUsage(frame.usage, reading);
      // A frame of usage alone closes the stream, on servers that give no finish reason too.
      if (choices.length === 0 && reading.usage?.output) reading.finished = true;
    }
    if (frame.timings) readLlamaTimings(fields(frame.timings), Boolean(frame.usage), reading);
    if (frame.time_info) readSecondsTaken(fields(frame.time_info), reading);
  },

  parameters: (body) => parametersIn(body, fields(fields(body).response_format).type),
  prompt: chatPrompt,
};

function readChoice(choice: Fields, reading: Reading): void {
  const index = reading.choice(choice.index);
  const delta = fields(choice.delta ?? choice.message);
  reading.addReasoning(delta.reasoning_content || delta.reasoning, index);
  if (typeof delta.content === 'string') reading.addText(delta.content, index);
  else if (delta.content) readContentBlocks(delta.content, index, reading);
  // Legacy completions have only this. Together sends it beside a delta that says the same.
  else if (!choice.delta) reading.addText(choice.text, index);

  if (delta.refusal) reading.addText(delta.refusal, index);
  if (delta.tool_calls) {
    for (const call of items(delta.tool_calls).map(fields)) {
      const target = fields(call.function ?? call.custom);
      reading.addToolCall(call.index, call.id, target.name, target.arguments ?? target.input, index);
    }
  }
  if (delta.function_call) {
    const target = fields(delta.function_call);
    reading.addToolCall('function', undefined, target.name, target.arguments, index);
  }
  // Groq bills each use of its built-in search and code tools.
  if (items(delta.executed_tools).length > 0) reading.billing.hasUncountedWork = true;
  if (delta.audio) readAudio(fields(delta.audio), index, reading);
  const hasDetails = items(delta.reasoning_details).length > 0;
  reading.hasSealedReasoning ||= hasDetails;
  if (hasDetails || items(delta.images).length > 0) reading.noteOutput(index);

  if (choice.usage) readOpenAiUsage(choice.usage, reading);
  if (!choice.finish_reason) return;
  if (choice.error) reading.error ??= choice.error;
  // OpenRouter passes some of its providers' failures on as `stop`.
  reading.failIfSaid(choice.native_finish_reason);
  reading.finishChoice(choice.finish_reason, index);
}

/** An audio stream may close with the audio's expiry, and no finish reason. */
function readAudio({ data, transcript, expires_at: expiry }: Fields, index: number, reading: Reading): void {
  if (data || transcript) reading.noteOutput(index);
  else if (expiry) reading.finished = true;
}

/** Mistral sends a list of blocks where others send a string. */
function readContentBlocks(blocks: unknown, index: number, reading: Reading): void {
  for (const block of items(blocks).map(fields)) {
    for (const thought of items(block.thinking)) reading.addReasoning(fields(thought).text, index);
    reading.addText(block.text, index);
  }
}

function readGroqExtras(extras: Fields, reading: Reading): void {
  if (extras.usage) readOpenAiUsage(extras.usage, reading);
  if (extras.error) reading.error = { message: extras.error };
}

/** Ollama and Cohere take messages in this form too. */
export function chatPrompt(body: unknown): Prompt {
  return { messages: messageList(fields(body).messages, messageParts) };
}

function messageParts(message: Fields): Part[] {
  if (message.role === 'tool') return [parts.toolResponse(message.tool_call_id, parts.toolResult(message.content))];
  const calls = items(message.tool_calls).map((entry) => {
    const call = fields(entry);
    const target = fields(call.function ?? call.custom);
    return parts.toolCall(call.id, target.name, target.arguments ?? target.input);
  });
  return [...parts.ofContent(message.content), ...calls];
}
