// Which of the table's entries a call is priced by, if any.
import { STANDARD_TERMS } from '../wire/billing.ts';
import { hasListPrice, withoutModelPrefix, type Server } from '../wire/providers.ts';
import type { OperationName } from '../wire/wire.ts';

export interface PricedRequest {
  readonly operationName: OperationName;
  readonly provider: string;
  readonly model: string | undefined;
  readonly server?: Server;
  /** True if the app has named the provider itself. */
  readonly isProviderCertain?: boolean;
}

export interface Offer {
  readonly provider: string;
  readonly model: string;
  readonly terms: Readonly<Record<string, string>>;
  /** The same for offers that have the same rates. */
  readonly key: string;
}

/** Hosts that keep data in one region, and the models that cost more there. The table has only the global rates. */
const REGIONAL_SURCHARGES = [
  { host: /^(mtls-)?[a-z]{2}\.api\.openai\.com$/, model: /^gpt-(5\.[4-9]|[6-9])/ },
  {
    host: /^[\w-]+-aiplatform\.|^aiplatform\.\w+\.rep\./,
    model: /^(claude-[a-z]+-(4-[5-9](?!\d)|[5-9])|gemini-[3-9](?!.*preview))/,
  },
];

/** Users name a proxy for it in their own words, which the table takes too. */
const BEDROCK = /bedrock|^aws$/;

const MAX_REMEMBERED = 1000;
/** The latest request for each model that was served on standard terms, and its offer. */
const remembered = new Map<
  string | undefined,
  { request: PricedRequest; served: string | undefined; offer: Offer | undefined }
>();

/** Remembered, since finding one takes several patterns and a model's calls are nearly all alike. */
export function offerFor(request: PricedRequest, served: string | undefined, terms: Offer['terms']): Offer | undefined {
  if (terms !== STANDARD_TERMS) return findOffer(request, served, terms);
  const { operationName, provider, model, server, isProviderCertain } = request;
  const last = remembered.get(served ?? model);
  const isSameName = last?.request.provider === provider && last.request.model === model && last.served === served;
  if (isSameName && last.request.server === server && last.request.isProviderCertain === isProviderCertain)
    return last.offer;
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  const offer = findOffer(request, served, terms);
  remembered.set(served ?? model, {
    request: { operationName, provider, model, server, isProviderCertain },
    served,
    offer,
  });
  return offer;
}

function findOffer(request: PricedRequest, served: string | undefined, terms: Offer['terms']): Offer | undefined {
  const { provider, server } = request;
  // Claude's responses on Bedrock leave out the profile, such as `global.`, that sets the rate.
  const isByRequest = BEDROCK.test(provider) && !served?.startsWith('arn:');
  const model = withoutModelPrefix((isByRequest ? request.model : undefined) ?? served ?? request.model ?? '');
  const isHostUnknown = server !== undefined && !server.provider && !request.isProviderCertain;
  if (!hasListPrice(provider, model, isHostUnknown)) return undefined;
  const isRegional = REGIONAL_SURCHARGES.some(
    (each) => each.model.test(model) && each.host.test(server?.address ?? ''),
  );
  const all = isRegional ? { ...terms, region: 'regional' } : terms;
  return { provider, model, terms: all, key: `${provider} ${Object.entries(all)} ${model}` };
}
