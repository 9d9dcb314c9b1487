export { BrotliDecompress, InflateRaw, Unzip, ZstdDecompress } from 'minizlib';
