// Chat completions with no LLM client: an app that posts the request and parses the events itself.
const { once } = require('node:events');
const { json } = require('node:stream/consumers');

/** Each posts `init` and gives the status, and the body as an async iterable of bytes. */
const TRANSPORTS = {
  fetch: () => (url, init) => fetch(url, init),
  'node:http':
    () =>
    (url, { body, ...init }) =>
      new Promise((resolve, reject) => {
        require(url.startsWith('https') ? 'node:https' : 'node:http')
          .request(url, init, (response) => resolve({ status: response.statusCode, body: response }))
          .on('error', reject)
          .end(body);
      }),
  'node:http2':
    () =>
    async (url, { method, headers, body, signal }) => {
      const { origin, pathname, search } = new URL(url);
      const session = require('node:http2')
        .connect(origin)
        .on('error', () => {});
      const stream = session.request({ ...headers, ':method': method, ':path': pathname + search }, { signal });
      stream.on('close', () => session.close()).end(body);
      const [{ ':status': status }] = await once(stream, 'response');
      return { status, body: stream };
    },
  axios:
    (axios) =>
    async (url, { body, ...init }) => {
      const settings = { responseType: 'stream', proxy: false, validateStatus: null };
      const { status, data } = await axios.default.request({ ...settings, ...init, url, data: body });
      return { status, body: data };
    },
  // Every undici shares one global dispatcher, so without its own agent a request may run on another version.
  'undici.request': (undici) => {
    const dispatcher = new undici.Agent();
    return async (url, init) => {
      const { statusCode, body } = await undici.request(url, { dispatcher, ...init });
      return { status: statusCode, body };
    };
  },
  'undici.fetch': (undici) => {
    const dispatcher = new undici.Agent();
    return (url, init) => undici.fetch(url, { dispatcher, ...init });
  },
};

async function* eventsOf(body) {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const bytes of body) {
    const events = (rest + decoder.decode(bytes, { stream: true })).split('\n\n');
    rest = events.pop();
    for (const event of events) if (event !== 'data: [DONE]') yield JSON.parse(event.slice('data: '.length));
  }
}

/** `settings` go to the transport with each request. */
module.exports = async ({ load, url, CANARY, messages, transport = 'fetch', module, settings }) => {
  const send = TRANSPORTS[transport](module && (await load(module)));
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${CANARY}` };
  async function post(request, signal) {
    const init = { method: 'POST', headers, body: JSON.stringify({ ...request, messages }), signal, ...settings };
    const { status, body } = await send(`${url}/v1/chat/completions?key=${CANARY}`, init);
    if (status !== 200) throw new Error((await json(body)).error.message);
    return body;
  }
  return {
    post,
    stream: async (model, signal) => eventsOf(await post({ model, stream: true }, signal)),
    whole: async (model, signal) => json(await post({ model }, signal)),
    textOf: (chunk) => chunk.choices?.[0]?.delta.content,
  };
};
