import { count, fields, items, shortText, type Fields } from './json.ts';
import type { Message, Part } from './messages.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import { addKnown, usedUnits, withReasoning, type Usage } from './usage.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

/** `generateContent`, streamed or not. A request is the client's, with a `config`, or the REST body, in either case style. */
export const gemini: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const response = fields(payload);
    reading.identify(response.responseId, response.modelVersion);
    for (const entry of items(response.candidates)) {
      const candidate = fields(entry);
      const index = reading.choice(candidate.index);
      for (const part of items(fields(candidate.content).parts)) readPart(fields(part), index, reading);
      if (candidate.groundingMetadata) readGrounding(fields(candidate.groundingMetadata), reading);
      if (candidate.finishReason !== 'FINISH_REASON_UNSPECIFIED') reading.finishChoice(candidate.finishReason, index);
    }
    if (response.usageMetadata) readGeminiUsage(fields(response.usageMetadata), reading);
    if (response.error) reading.error = response.error;
    const { blockReason } = fields(response.promptFeedback);
    if (blockReason) {
      reading.finishChoice(blockReason);
      reading.finished = true;
    }
  },

  parameters(body) {
    const request = fields(body);
    const settings = fields(request.config ?? request.generationConfig ?? request.generation_config);
    return parametersIn(settings, settings.responseMimeType ?? settings.response_mime_type);
  },
  prompt(body) {
    const request = fields(body);
    const system = fields(request.config).systemInstruction ?? request.systemInstruction ?? request.system_instruction;
    return { system: toMessages(system).flatMap((message) => message.parts), messages: toMessages(request.contents) };
  },
};

/** `embedContent` as the client returns it, and the REST responses behind it, Vertex AI's `predict` among them. */
export const geminiEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    const { embeddings, predictions, usageMetadata, error } = fields(payload);
    const counts = items(embeddings ?? predictions).map((entry) => {
      const statistics = fields(fields(fields(entry).embeddings ?? entry).statistics);
      return count(statistics.tokenCount ?? statistics.token_count);
    });
    const { promptTokenCount, totalTokenCount } = fields(usageMetadata);
    reading.setUsage({ input: count(promptTokenCount ?? totalTokenCount) ?? counts.reduce(addKnown, undefined) });
    if (error) reading.error = error;
  },
};

function readPart(part: Fields, choice: number, reading: Reading): void {
  if (part.text) {
    if (part.thought) reading.addReasoning(part.text, choice);
    else reading.addText(part.text, choice);
  } else if (part.functionCall) {
    const call = fields(part.functionCall);
    // Streamed arguments come as further parts without a name.
    if (call.name) reading.addToolCall(undefined, call.id, call.name, call.args, choice);
    else reading.noteOutput(choice);
  } else if (part.inlineData || part.fileData || part.executableCode || part.toolCall) reading.noteOutput(choice);
}

/** Each frame that has queries lists all so far. Empty and repeated ones are not billed. */
function readGrounding(grounding: Fields, { billing }: Reading): void {
  const queries = [...items(grounding.webSearchQueries), ...items(grounding.imageSearchQueries)].filter(Boolean);
  billing.webSearches = Math.max(billing.webSearches, new Set(queries).size);
  billing.hasUncountedWork ||= items(grounding.groundingChunks).some((source) => fields(source).maps);
}

export function readGeminiUsage(metadata: Fields, reading: Reading): void {
  const cacheRead = count(metadata.cachedContentTokenCount);
  const usage = {
    input: addKnown(count(metadata.promptTokenCount), count(metadata.toolUsePromptTokenCount)),
    output: count(metadata.candidatesTokenCount),
    cacheRead,
    reasoning: count(metadata.thoughtsTokenCount),
    pricedUnits: mediaUnits(
      metadata.promptTokensDetails,
      metadata.cacheTokensDetails,
      metadata.candidatesTokensDetails,
    ),
  };
  reading.setUsage(withReasoning(usage, count(metadata.totalTokenCount)));
  reading.billing.served('service_tier', metadata.trafficType ?? metadata.serviceTier);
}

/** The audio and image tokens, from three lists of counts by modality. */
export function mediaUnits(input: unknown, cached: unknown, output: unknown): Usage['pricedUnits'] {
  return usedUnits({
    input_audio_tokens: modalityTokens(input, 'audio'),
    cache_audio_read_tokens: modalityTokens(cached, 'audio') ?? (cached ? 0 : undefined),
    output_audio_tokens: modalityTokens(output, 'audio'),
    output_image_tokens: modalityTokens(output, 'image'),
  });
}

/** `generateContent` writes `AUDIO` and `tokenCount`, and the Interactions API `audio` and `tokens`. */
function modalityTokens(list: unknown, modality: string): number | undefined {
  const entry = fields(items(list).find((each) => shortText(fields(each).modality)?.toLowerCase() === modality));
  return count(entry.tokenCount ?? entry.tokens);
}

/** The client takes a string, a part, a content, or a list of any of them. */
function toMessages(contents: unknown): Message[] {
  const list: unknown[] = Array.isArray(contents) ? contents : contents ? [contents] : [];
  if (list.length > 0 && !list.some((entry) => fields(entry).parts))
    return [{ role: 'user', parts: list.flatMap(toParts) }];
  return list.map(fields).map(({ role, parts: given }) => ({
    role: role === 'model' ? 'assistant' : (shortText(role) ?? 'user'),
    // The REST API takes one part in place of a list.
    parts: [given ?? []].flat().flatMap(toParts),
  }));
}

function toParts(entry: unknown): Part[] {
  if (typeof entry === 'string') return parts.text(entry);
  const part = fields(entry);
  if (typeof part.text === 'string') return parts.text(part.text, part.thought ? 'reasoning' : 'text');
  const call = fields(part.functionCall ?? part.function_call);
  if (part.functionCall || part.function_call) return [parts.toolCall(call.id, call.name, call.args)];
  const result = fields(part.functionResponse ?? part.function_response);
  if (part.functionResponse || part.function_response) return [parts.toolResponse(result.id, result.response)];
  return [parts.omitted(Object.keys(part)[0])];
}
