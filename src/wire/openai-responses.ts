import { count, fields, items, shortText, type Fields } from './json.ts';
import type { Message } from './messages.ts';
import { readOpenAiUsage } from './openai-usage.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import { readLlamaTimings } from './server-reports.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

/** Items that the model asks the app to act on, as against tools that the provider runs itself. */
const CLIENT_TOOL_CALL = /^(function|custom_tool|computer|local_shell|apply_patch)_call$|^mcp_approval_request$/;
const TOOL_CALL = /_call$|^mcp_approval_request$/;

/** The Responses API. */
export const openAiResponses: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const event = fields(payload);
    // `openai` throws on any frame that has one, whatever its type.
    if (event.error) reading.error = event.error;
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        return reading.addText(event.delta);
      case 'response.reasoning_text.delta':
      case 'response.reasoning_summary_text.delta':
        return reading.addReasoning(event.delta);
      case 'response.function_call_arguments.delta':
      case 'response.custom_tool_call_input.delta':
        return reading.addToolCall(event.output_index, undefined, undefined, event.delta);
      case 'response.output_item.added':
        return readToolCall(fields(event.item), event.output_index, reading);
      case 'response.output_item.done':
        return readFinishedItem(fields(event.item), reading);
      case 'error':
        reading.error = event.error ?? event;
        return;
      case undefined:
        // Some clients wrap the events whose names they do not know.
        if (event.event === 'error') reading.error = event.data ?? {};
        // The output of a compaction is the conversation so far, and no answer.
        if (event.object === 'response.compaction') return readResponse(event, reading);
        return readWholeResponse(event, reading);
      default:
        if (event.response) readResponse(fields(event.response), reading);
        else if (event.delta || event.partial_image_b64) reading.isOutput = true;
        if (event.timings) readLlamaTimings(fields(event.timings), true, reading);
    }
  },

  parameters: (body) => parametersIn(body, fields(fields(fields(body).text).format).type),
  prompt(body) {
    const { instructions, input } = fields(body);
    const messages =
      typeof input === 'string'
        ? [{ role: 'user', parts: parts.text(input) }]
        : items(input).map(fields).map(inputMessage);
    return { system: parts.text(instructions), messages };
  },
};

function readToolCall(item: Fields, key: unknown, reading: Reading): void {
  if (!TOOL_CALL.test(shortText(item.type) ?? '')) return;
  reading.addToolCall(key, item.call_id ?? item.id, item.name ?? item.type, item.arguments ?? item.input);
}

function readFinishedItem(item: Fields, reading: Reading): void {
  const { billing } = reading;
  const { type } = item;
  // A hosted shell's output follows its call.
  if (type === 'shell_call_output') reading.awaitsShell = false;
  else if (type === 'shell_call') reading.awaitsShell ||= fields(item.environment).type !== 'container_reference';
  else reading.awaitsTool ||= item.execution === 'client' || CLIENT_TOOL_CALL.test(shortText(type) ?? '');
  if (item.status === 'failed') return;
  // Opening a page, or looking in one, is free.
  if (type === 'web_search_call' && (fields(item.action).type ?? 'search') === 'search') billing.webSearches++;
  else if (type === 'file_search_call') billing.fileSearches++;
  else if (type === 'image_generation_call') billing.hasUncountedWork = true;
}

/** The closing frame lists all items again, except on servers that leave its list empty. */
function readOutput({ output, tool_usage: toolUsage }: Fields, reading: Reading): void {
  const { billing } = reading;
  if (items(output).length > 0) billing.webSearches = billing.fileSearches = 0;
  for (const item of items(output)) readFinishedItem(fields(item), reading);
  billing.webSearches = count(fields(fields(toolUsage).web_search).num_requests) || billing.webSearches;
}

function readWholeResponse(response: Fields, reading: Reading): void {
  for (const item of items(response.output).map(fields)) {
    readToolCall(item, undefined, reading);
    for (const part of [...items(item.summary), ...items(item.content)].map(fields)) {
      if (item.type === 'reasoning') reading.addReasoning(part.text);
      else reading.addText(part.text ?? part.refusal);
    }
  }
  readResponse(response, reading);
}

function readResponse(response: Fields, reading: Reading): void {
  reading.identify(response.id, response.model);
  reading.billing.served('service_tier', response.service_tier);
  readOutput(response, reading);
  if (response.background === true) reading.isBackground = true;
  if (response.usage) readOpenAiUsage(response.usage, reading);
  // This API has a status where the others have a finish reason.
  if (response.status === 'failed') reading.error = response.error ?? {};
  else if (response.status === 'incomplete')
    reading.finishChoice(fields(response.incomplete_details).reason ?? 'incomplete');
  else if (response.status === 'cancelled') reading.finishChoice('cancelled');
  else if (response.status === 'completed')
    reading.finishChoice(reading.awaitsTool || reading.awaitsShell ? 'tool_calls' : 'stop');
}

function inputMessage(item: Fields): Message {
  if (item.role) return { role: shortText(item.role) ?? 'user', parts: parts.ofContent(item.content) };
  if (item.type === 'function_call' || item.type === 'custom_tool_call') {
    return { role: 'assistant', parts: [parts.toolCall(item.call_id, item.name, item.arguments ?? item.input)] };
  }
  if (item.type === 'function_call_output' || item.type === 'custom_tool_call_output') {
    return { role: 'tool', parts: [parts.toolResponse(item.call_id, parts.toolResult(item.output))] };
  }
  return { role: 'assistant', parts: [parts.omitted(item.type)] };
}
