import dns from 'node:dns';
import { Transform } from 'node:stream';
import { addressesOf } from './lookup.ts';
import zlib from 'node:zlib';

/**
 * grpc-js 1.14 resolves names and runs gzip on libuv's thread pool, and has no option for either.
 * Each thread has its own copy of Node's modules, so on the sender thread this changes nothing of the app's.
 */
export function keepGrpcOffThePool(): void {
  Object.defineProperty(dns.promises, 'lookup', { value: addressesOf });
  Object.defineProperties(zlib, { gzip: { value: gzip }, createGunzip: { value: createGunzip } });
}

function gzip(message: Buffer, done: (error: null, output: Buffer) => void): void {
  done(null, zlib.gzipSync(message));
}

/** grpc-go compresses its answer to a compressed request. grpc-js writes each message whole. */
function createGunzip(): Transform {
  return new Transform({
    transform(message: Buffer, _encoding, done) {
      try {
        this.push(zlib.gunzipSync(message, { maxOutputLength: 4 * 1024 * 1024 }));
      } catch (error) {
        return done(error as Error);
      }
      done();
    },
  });
}
