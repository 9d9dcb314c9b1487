import zlib from 'node:zlib';

const COMPRESSORS = {
  gzip: zlib.createGzip,
  br: zlib.createBrotliCompress,
  deflate: zlib.createDeflate,
  // Some servers leave out the zlib wrapper, and clients allow for that.
  'deflate raw': zlib.createDeflateRaw,
  ...(zlib.createZstdCompress && { zstd: zlib.createZstdCompress }),
};
export const ENCODINGS = Object.keys(COMPRESSORS);

/** Stands in for a response, and sends each write at once in one of `ENCODINGS`. */
export function compressing(response, encoding) {
  const compressor = COMPRESSORS[encoding]();
  compressor.pipe(response.setHeader('content-encoding', encoding.split(' ')[0]));
  return {
    writeHead(status, headers) {
      response.writeHead(status, headers);
      return this;
    },
    write(text) {
      compressor.write(text);
      compressor.flush();
    },
    end: (text) => compressor.end(text),
  };
}
