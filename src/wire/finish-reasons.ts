// What the providers' finish reasons mean.

/** The reasons, in any provider's words, that say that it failed. Limits and filters are finishes. */
const FAILURE_REASON =
  /^((\w+_)?(error|timeout|failed)|abort|malformed_\w+|insufficient_system_resource|engine_overloaded|unexpected_tool_call|missing_thought_signature|pup_limited_disabled|rag_query_when_rag_disabled)$/i;

const STANDARD_REASONS = Object.entries({
  stop: /^(stop|end_turn|stop_sequence|complete|finish(ed)?|stop_criteria_met|eos(_token)?)$/i,
  length: /^(length|max_tokens|max_output_tokens|model_length|model_context_window_exceeded|error_limit)$/i,
  tool_calls: /^(tool_use|tool[_-]calls?|function_call)$/i,
  content_filter:
    /^(content[_-]filter(ed)?|guardrail_intervened|refusal|(image_)?(safety|recitation|prohibited_content)|blocklist|spii|error_toxic)$/i,
});

export function isFailureReason(reason: unknown): reason is string {
  return typeof reason === 'string' && FAILURE_REASON.test(reason);
}

/** `stop`, `length`, `tool_calls` or `content_filter`. A reason that is none of these stays as it came. */
export function standardFinishReason(reason: string): string {
  return STANDARD_REASONS.find(([, given]) => given.test(reason))?.[0] ?? reason;
}
