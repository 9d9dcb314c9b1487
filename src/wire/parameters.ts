import { amount, count, fields, shortText } from './json.ts';

type NumericParameter = 'maxTokens' | 'temperature' | 'topP' | 'topK' | 'seed' | 'choiceCount' | Penalty;
type Penalty = 'frequencyPenalty' | 'presencePenalty';

/** What a request asks for, apart from its content. */
export type RequestParameters = Readonly<Partial<Record<NumericParameter, number> & { outputType: 'json' }>>;

/** Formats differ in where they keep these settings, and little in what they call them. */
export function parametersIn(settings: unknown, outputFormat?: unknown): RequestParameters {
  const given = fields(settings);
  const inSnakeCase = given.max_completion_tokens ?? given.max_tokens ?? given.max_output_tokens;
  return {
    maxTokens: count(inSnakeCase ?? given.maxOutputTokens ?? given.maxTokens),
    temperature: amount(given.temperature),
    topP: amount(given.top_p ?? given.topP),
    topK: amount(given.top_k ?? given.topK),
    frequencyPenalty: amount(given.frequency_penalty ?? given.frequencyPenalty),
    presencePenalty: amount(given.presence_penalty ?? given.presencePenalty),
    seed: amount(given.seed),
    choiceCount: count(given.n ?? given.candidateCount ?? given.candidate_count),
    outputType: shortText(outputFormat)?.includes('json') ? 'json' : undefined,
  };
}
