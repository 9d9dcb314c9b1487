// Who serves a call: as the user says, else as its host says, else as the server says of itself, else as the client guesses.
import type { ProviderNames } from '../config/provider-names.ts';
import { anthropicMessages } from '../wire/anthropic.ts';
import type { CallRequest } from './call.ts';

const MAX_REMEMBERED = 1000;
/** By server and model, since a gateway passes on the marks of several. So calls that fail get the same name. */
const softwareSeen = new Map<string, string>();

/** The request, or a copy of it with a better name. `software` is what the response has shown. */
export function withProviderNamed(request: CallRequest, names: ProviderNames, software?: string): CallRequest {
  const { server, model, wire } = request;
  if (!server || request.isProviderCertain) return request;
  const named = names.size > 0 && (names.get(`${server.address}:${server.port}`) ?? names.get(server.address));
  if (named) return { ...request, provider: named, isProviderCertain: true };
  // Azure has one host for OpenAI's models and for Claude.
  if (request.provider === 'azure.ai.openai' && (wire === anthropicMessages || model?.includes('claude')))
    return { ...request, provider: 'azure.ai.inference' };
  if (server.provider || (!software && softwareSeen.size === 0)) return request;

  const key = `${server.address} ${server.port} ${model}`;
  if (softwareSeen.size >= MAX_REMEMBERED) softwareSeen.clear();
  if (software) softwareSeen.set(key, software);
  const provider = softwareSeen.get(key) ?? request.provider;
  return provider === request.provider ? request : { ...request, provider };
}
