import { isBlankEntry, parseHost } from './hosts.ts';

/** By `host` or `host:port`, in lower case. */
export type ProviderNames = ReadonlyMap<string, string>;

const EXAMPLE = 'write pairs such as llm.internal:8000=vllm, with commas between them';

/** Takes `host[:port]=name` pairs, or an object of them. A base URL may stand for its host and port. */
export function parseProviderNames(value: unknown): ProviderNames {
  const pairs: unknown[][] =
    typeof value === 'object' && value !== null
      ? Object.entries(value)
      : String(value)
          .split(/[,;\n]/)
          .filter((pair) => !isBlankEntry(pair))
          .map((pair) => pair.split('='));
  return new Map(pairs.map(parsePair));
}

function parsePair(pair: unknown[]): [string, string] {
  const [address = '', name = ''] = pair.map((part) => String(part ?? '').trim());
  const host = address.includes('*') ? undefined : parseHost(address);
  if (pair.length !== 2 || !host || !/^[\w.-]+$/.test(name)) throw new Error(EXAMPLE);
  return [host.port ? `${host.address}:${host.port}` : host.address, name.toLowerCase()];
}
