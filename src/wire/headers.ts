// The few response headers that are read. No other is kept.
import { count, shortText } from './json.ts';
import { softwareNamedBy } from './server-reports.ts';
import type { Usage } from './usage.ts';

/** Gives a header's value by its name in lower case. */
export type HeaderReader = (name: string) => string | undefined;

interface RateLimit {
  readonly remaining: number | undefined;
  readonly limit: number | undefined;
}

export interface ProviderHeaders {
  readonly requestId: string | undefined;
  readonly requests: RateLimit;
  readonly tokens: RateLimit;
  /** Bedrock's count, for the model families whose bodies have none. */
  readonly usage: Usage | undefined;
  /** What a gateway says that the call cost. */
  readonly billedUsd: number | undefined;
  readonly software: string | undefined;
  readonly serviceTier: string | undefined;
  readonly speed: string | undefined;
}

const REQUEST_ID_HEADERS = [
  'x-request-id',
  'request-id',
  'x-amzn-requestid',
  'apim-request-id',
  'mistral-correlation-id',
];
/** The limit and what remains of it: as OpenAI and its imitators name them, then Anthropic, then Mistral and Cerebras. */
const LIMIT_HEADERS = {
  requests: [
    'x-ratelimit-*-requests',
    'anthropic-ratelimit-requests-*',
    'x-ratelimit-*-req-minute',
    'x-ratelimit-*-requests-day',
  ],
  tokens: ['x-ratelimit-*-tokens', 'anthropic-ratelimit-tokens-*', 'x-ratelimit-*-tokens-minute'],
};
const [REQUEST_LIMITS, TOKEN_LIMITS] = [LIMIT_HEADERS.requests, LIMIT_HEADERS.tokens].map((patterns) =>
  patterns.map((pattern) => ({ limit: pattern.replace('*', 'limit'), remaining: pattern.replace('*', 'remaining') })),
);

export function readProviderHeaders(header: HeaderReader): ProviderHeaders {
  const limitIn = (names: typeof REQUEST_LIMITS): RateLimit => {
    const given = names!.find(({ remaining }) => header(remaining));
    return { remaining: given && countIn(header(given.remaining)), limit: given && countIn(header(given.limit)) };
  };
  const input = countIn(header('x-amzn-bedrock-input-token-count'));
  const billedUsd = Number(header('x-litellm-response-cost'));
  const idHeader = REQUEST_ID_HEADERS.find((name) => header(name));
  return {
    requestId: idHeader && shortText(header(idHeader)),
    requests: limitIn(REQUEST_LIMITS),
    tokens: limitIn(TOKEN_LIMITS),
    // LiteLLM says 0 for a stream, whose cost it cannot know yet.
    billedUsd: billedUsd > 0 && Number.isFinite(billedUsd) ? billedUsd : undefined,
    software: softwareNamedBy(header('server')),
    serviceTier: header('x-amzn-bedrock-service-tier') ?? header('x-gemini-service-tier'),
    speed: header('x-amzn-bedrock-performanceconfig-latency'),
    usage: input === undefined ? undefined : { input, output: countIn(header('x-amzn-bedrock-output-token-count')) },
  };
}

/** How long a refusal asks the client to wait. */
export function retryAfterMs(header: HeaderReader): number | undefined {
  const after = header('retry-after');
  const ms =
    Number(header('retry-after-ms') ?? NaN) || Number(after ?? NaN) * 1000 || Date.parse(after ?? '') - Date.now();
  return ms > 0 ? ms : undefined;
}

function countIn(text: string | undefined): number | undefined {
  return text ? count(Number(text)) : undefined;
}
