// The load generator: users who each send a request as soon as their last is answered, and check the answer.
import assert from 'node:assert';
import { on, once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { framesOf } from '../bodies.mjs';
import { STOCK } from './provider.mjs';

/** A server that held a chunk back would otherwise wait for the next one for ever. */
const ROUND_TIMEOUT_MS = 120_000;

export function createLoad(row, port, provider) {
  const agent = new Agent({ keepAlive: true });

  async function send(method, path, body) {
    const [response] = await once(request({ host: '127.0.0.1', port, agent, method, path }).end(body), 'response');
    assert.equal(response.statusCode, 200);
    return response;
  }

  /**
   * The provider sends a chunk once the last has been relayed, so each is a socket read of its own, as at a model's
   * pace. Sent freely they would pile up, and a slower variant would win back its cost by reading more at a time.
   */
  async function chat(inTurn, user, chunks, answer) {
    const prompt = `story-${user}`;
    const sendNext = provider.prepareStream(prompt, answer);
    const target = row.framework ? [`/api/chat/${prompt}`] : ['/chat', JSON.stringify({ prompt })];
    let events;
    let event = await inTurn(async () => {
      events = on(await send('POST', ...target), 'data', { close: ['end'] });
      return events.next();
    });
    let relayed = 0;
    for (; !event.done; relayed++) event = await inTurn(() => (sendNext(), events.next()));
    assert.equal(relayed, chunks, `${relayed} of ${chunks} chunks were relayed`);
  }

  const stock = async () => assert.equal(await text(await send('GET', '/stock')), STOCK);

  /** Makes `calls` requests: for streams of `chunks`, or without them for the plain route. `inTurn` is from turns.mjs. */
  async function run({ chunks, calls }, inTurn) {
    const answer = chunks && framesOf(row, chunks);
    let left = calls;
    async function asUser(_, user) {
      while (left-- > 0) await (answer ? chat(inTurn, user, chunks, answer) : inTurn(stock));
    }
    const timer = setTimeout(() => agent.destroy(), ROUND_TIMEOUT_MS);
    await Promise.all(Array.from({ length: row.concurrency }, asUser)).finally(() => clearTimeout(timer));
  }

  return { run, close: () => agent.destroy() };
}
