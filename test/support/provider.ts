// A scripted LLM provider. The model that a request names picks its script.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { compressing } from './compressing.ts';
import { aiGateways } from './wires/ai-gateway.ts';
import { anthropic } from './wires/anthropic.ts';
import { bedrock, bedrockInvoke } from './wires/bedrock.ts';
import { chat, completions, embeddings } from './wires/chat.ts';
import { cohere } from './wires/cohere.ts';
import { gemini } from './wires/gemini.ts';
import { interactions } from './wires/interactions.ts';
import { ollamaChat, ollamaGenerate } from './wires/ollama.ts';
import { responses } from './wires/responses.ts';
import { CANARY } from './wires/sse.ts';

const WIRES = [
  chat,
  completions,
  embeddings,
  responses,
  anthropic,
  gemini,
  interactions,
  bedrock,
  bedrockInvoke,
  ollamaChat,
  ollamaGenerate,
  cohere,
  ...aiGateways,
];
const CHUNKS_BEFORE_FAULT = 3;

/**
 * A script is one turn, or a list of turns for the model's successive requests (the last one repeats).
 * A turn may set `texts`, `think`, `tool`, `usage` (null for none), `served`, `status`, `firstMs`, `gapMs`,
 * or a `fault` that strikes after three texts: `truncate`, `reset`, `error-frame` or `hang`; `silence` never answers.
 * A `gated` stream stops after three texts, before any fault, until the app releases it.
 * `headers` go on the response, `encoding` compresses it (see compressing.ts), and `wire` replaces parts of the format.
 */
const SCRIPTS = {
  refuse: { status: 400 },
  down: { status: 503 },
  'limit-once': [{ status: 429 }, {}],
  'tool-then-answer': [{ tool: true, texts: [] }, {}],
  ...Object.fromEntries(['truncate', 'reset', 'error-frame', 'hang', 'silence'].map((fault) => [fault, { fault }])),
};
const DEFAULT_TURN = { texts: Array(5).fill(`${CANARY} `), usage: { input: 7, output: 5 }, served: 'served-model' };

export function createProvider(scripts = {}) {
  const requests = [];
  const turnsTaken = new Map();
  const gates = [];
  const changes = new EventEmitter().setMaxListeners(0);

  async function until(condition) {
    while (!condition()) await once(changes, 'change');
  }

  function waitAtGate(model) {
    return new Promise((open) => {
      gates.push({ model, open });
      changes.emit('change');
    });
  }

  /** What an app can ask for at `/control/<name>`, with a model as the body. It is answered when that is done. */
  const controls = {
    requested: (model) => until(() => turnsTaken.has(model)),
    async release(model) {
      const position = () => gates.findIndex((gate) => gate.model === model);
      await until(() => position() >= 0);
      gates.splice(position(), 1)[0].open();
    },
  };

  async function serve(request, body, response) {
    const [, control] = request.url.split('/control/');
    if (control) return controls[control](body).then(() => response.writeHead(204).end());
    const format = WIRES.find(({ matches }) => matches(request.url));
    if (!format) return response.writeHead(404).end();
    const json = JSON.parse(body);
    const model = format.model?.(request.url, request.headers) ?? json.model;
    requests.push({ url: request.url, model, body: json, traceparent: request.headers.traceparent });
    const turns = [scripts[model] ?? SCRIPTS[model] ?? {}].flat();
    const taken = turnsTaken.get(model) ?? 0;
    turnsTaken.set(model, taken + 1);
    changes.emit('change');
    const turn = { ...DEFAULT_TURN, ...turns[Math.min(taken, turns.length - 1)] };
    const wire = { ...format, ...turn.wire };

    if (turn.fault === 'silence') return;
    for (const [name, value] of Object.entries({ ...wire.headers, ...turn.headers })) response.setHeader(name, value);
    if (turn.encoding) response = compressing(response, turn.encoding);
    if (turn.status) {
      const error = { type: 'refused', message: `refused ${CANARY}` };
      return response
        .writeHead(turn.status, { 'content-type': 'application/json', 'retry-after-ms': '1', ...turn.headers })
        .end(JSON.stringify({ error }));
    }
    if (wire.isStreamed?.(request.url, request.headers, json) ?? json.stream)
      return stream(wire, turn, response, () => waitAtGate(model));
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(wire.whole(turn, json)));
  }
  return { serve, requests };
}

async function stream(wire, turn, response, waitAtGate) {
  response.writeHead(200, { 'content-type': wire.contentType ?? 'text/event-stream' }).write(wire.open(turn));
  if (turn.firstMs) await sleep(turn.firstMs);
  if (turn.think) response.write(wire.think(turn));
  for (const [index, text] of turn.texts.entries()) {
    if ((turn.gated || turn.fault) && index === CHUNKS_BEFORE_FAULT) {
      if (wire.ping) response.write(wire.ping);
      if (turn.gated) await waitAtGate();
      if (turn.fault) return strike(wire, turn, response);
    }
    if (turn.gapMs && index > 0) await sleep(turn.gapMs);
    response.write(wire.text(turn, text));
  }
  if (turn.tool) response.write(wire.tool(turn));
  response.end(wire.close(turn));
}

function strike(wire, turn, response) {
  if (turn.fault === 'truncate') response.end();
  else if (turn.fault === 'error-frame') response.end(wire.error(turn));
  // Once what was written has left, the connection closes in the middle of the body.
  else if (turn.fault === 'reset') setImmediate(() => cutConnection(response));
}

function cutConnection(response) {
  if (response.stream) response.stream.session.ping(() => response.stream.destroy(new Error('reset')));
  else response.socket.end();
}
