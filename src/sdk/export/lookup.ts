// Finds the collector's address. Node's getaddrinfo runs on libuv's thread pool, which the app can keep busy.
import dns, { type LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { causeOf } from './send-result.ts';

const SLOW_LOOKUP_MS = 100;
const LOOPBACK: readonly LookupAddress[] = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

const lastGood = new Map<string, LookupAddress[]>();
const underWay = new Map<string, Promise<LookupAddress[]>>();

export async function addressesOf(host: string): Promise<LookupAddress[]> {
  if (/^localhost\.?$/i.test(host)) return [...LOOPBACK];
  const known = lastGood.get(host);
  const fresh = underWay.get(host) ?? lookUp(host);
  if (!known) return fresh;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(known), SLOW_LOOKUP_MS);
    // A name that no longer exists gets no cached address, which may belong to another host by now.
    void fresh
      .then(resolve, (error) => (causeOf(error) === 'ENOTFOUND' ? reject(error) : resolve(known)))
      .finally(() => clearTimeout(timer));
  });
}

/** For a socket with `autoSelectFamily`, which asks for all addresses and tries each. */
export const socketLookup: LookupFunction = (host, _options, done) => {
  addressesOf(host).then(
    (addresses) => done(null, addresses),
    (error) => done(error, []),
  );
};

function lookUp(host: string): Promise<LookupAddress[]> {
  const lookup = new Promise<LookupAddress[]>((resolve, reject) => {
    dns.lookup(host, { all: true }, (error, addresses) => {
      if (error) return reject(error);
      lastGood.set(host, addresses);
      resolve(addresses);
    });
  }).finally(() => underWay.delete(host));
  underWay.set(host, lookup);
  return lookup;
}
