// Provider responses, built once here so that no measured process pays for them.
import { anthropic } from '../test/support/wires/anthropic.ts';
import { bedrock } from '../test/support/wires/bedrock.ts';
import { chat, embeddings } from '../test/support/wires/chat.ts';
import { gemini } from '../test/support/wires/gemini.ts';
import { responses } from '../test/support/wires/responses.ts';
import { CLIENTS } from './scenarios.mjs';

const WIRES = { anthropic, bedrock, chat, embeddings, gemini, responses };
const WORDS = ['The', ' quick', ' brown', ' fox', ' ran', ' 42', ' miles', ' home', '.', ' '];
/** Reading costs the client far more than a tap does, so fewer reads make the tap easier to see. */
const FRAMES_PER_READ = 16;

export function turnOf(client, chunks) {
  const { model, json } = CLIENTS[client];
  const words = Array.from({ length: chunks }, (_, index) => WORDS[index % WORDS.length]);
  const inJson = (word, index) => `${index === 0 ? '{"words":[' : ','}"${word}"${index === chunks - 1 ? ']}' : ''}`;
  return { served: model, texts: json ? words.map(inJson) : words, usage: { input: 20, output: chunks } };
}

export function framesOf({ client, whole }, chunks) {
  const wire = WIRES[CLIENTS[client].wire];
  const turn = turnOf(client, chunks);
  const frames = whole
    ? [JSON.stringify(wire.whole(turn, { encoding_format: 'base64' }))]
    : [wire.open(turn), ...turn.texts.map((text) => wire.text(turn, text)), wire.close(turn)];
  const contentType = whole ? 'application/json' : (wire.contentType ?? 'text/event-stream');
  return { frames: frames.map((frame) => Buffer.from(frame)), contentType };
}

export function bodyOf(row, chunks) {
  const { frames, contentType } = framesOf(row, chunks);
  const reads = [];
  for (let first = 0; first < frames.length; first += FRAMES_PER_READ)
    reads.push(Buffer.concat(frames.slice(first, first + FRAMES_PER_READ)));
  return { chunks, reads, contentType, framesPerRead: FRAMES_PER_READ };
}
