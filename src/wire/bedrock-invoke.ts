// InvokeModel passes each model family's own JSON through. An ARN hides the family, so the JSON's shape tells it.
import { anthropicMessages } from './anthropic.ts';
import { bedrockConverse } from './bedrock.ts';
import { count, fields, items, type Fields } from './json.ts';
import { textPrompt } from './messages.ts';
import { chatPrompt, openAiChat } from './openai-chat.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import { inputWithCached } from './usage.ts';
import type { Wire } from './wire.ts';

export const bedrockInvoke: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const { chunk } = fields(payload);
    const frame = fields(chunk ? decode(fields(chunk).bytes) : payload);
    if (frame.choices) readChoices(frame, reading);
    else if (frame.type && frame.type !== 'completion') anthropicMessages.read(frame, reading);
    else {
      // Nova's frames are those of Converse, and so are Bedrock's own exceptions.
      bedrockConverse.read(frame, reading);
      readPlainText(frame, reading);
    }
    const metrics = frame['amazon-bedrock-invocationMetrics'];
    if (metrics) readMetrics(fields(metrics), reading);
  },

  parameters(body) {
    const request = fields(body);
    const given = fields(request.inferenceConfig ?? request.textGenerationConfig ?? request);
    const maxTokens = given.max_new_tokens ?? given.maxTokenCount ?? given.max_gen_len ?? given.max_tokens_to_sample;
    const settings = { maxTokens, top_p: given.p, top_k: given.k, n: given.num_generations, ...given };
    return parametersIn(settings, fields(request.response_format).type);
  },
  prompt(body) {
    const request = fields(body);
    if (!request.messages) return textPrompt(request.prompt ?? request.inputText ?? request.message, request.preamble);
    if (request.anthropic_version) return anthropicMessages.prompt!(body);
    // Only Nova's blocks have no type.
    const [block] = items(fields(items(request.messages)[0]).content);
    return block && !fields(block).type ? bedrockConverse.prompt!(body) : chatPrompt(body);
  },
};

/** Only Titan has its count in the body. */
export const bedrockEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    reading.identify(fields(payload).id, undefined);
    reading.setUsage({ input: count(fields(payload).inputTextTokenCount) });
  },
};

function decode(base64: unknown): unknown {
  try {
    return typeof base64 === 'string' ? JSON.parse(Buffer.from(base64, 'base64').toString()) : undefined;
  } catch {
    return undefined;
  }
}

/** Mistral's chat models and DeepSeek have OpenAI's shape, with a `stop_reason` for its `finish_reason`. */
function readChoices(frame: Fields, reading: Reading): void {
  openAiChat.read(frame, reading);
  for (const choice of items(frame.choices).map(fields)) {
    if (!choice.finish_reason) reading.finishChoice(choice.stop_reason, reading.choice(choice.index));
  }
}

/** Llama, Titan, Mistral's text models, Cohere and Claude's text completions: a text and a reason, under various names. */
function readPlainText(frame: Fields, reading: Reading): void {
  const listed = items(frame.outputs ?? frame.results ?? frame.generations).map(fields);
  let output = count(frame.generation_token_count ?? frame.totalOutputTextTokenCount);
  for (const [position, result] of (listed.length > 0 ? listed : [frame]).entries()) {
    const index = reading.choice(result.index ?? position);
    // Cohere's `tool-calls-generation` repeats the text that came before it.
    if (result.event_type !== 'tool-calls-generation') {
      reading.addText(result.generation ?? result.outputText ?? result.completion ?? result.text, index);
    }
    for (const call of items(result.tool_calls).map(fields)) {
      reading.addToolCall(undefined, undefined, call.name, call.parameters, index);
    }
    reading.finishChoice(result.stop_reason ?? result.completionReason ?? result.finish_reason, index);
    output ??= count(result.tokenCount);
  }
  reading.setUsage({ input: count(frame.prompt_token_count ?? frame.inputTextTokenCount), output });
}

/** Bedrock adds these to a stream's last frame. The family's own input count stands, since it tells what is cached. */
function readMetrics(metrics: Fields, reading: Reading): void {
  const own = reading.usage ?? {};
  const uncached = count(metrics.inputTokenCount);
  const cacheRead = own.cacheRead ?? count(metrics.cacheReadInputTokenCount);
  const cacheWrite = own.cacheWrite ?? count(metrics.cacheWriteInputTokenCount);
  const input = own.input ?? inputWithCached(uncached, cacheRead, cacheWrite);
  reading.setUsage({
    ...own,
    input,
    output: reading.billing.legs ? own.output : count(metrics.outputTokenCount),
    cacheRead,
    cacheWrite,
  });
  reading.finished = true;
}
