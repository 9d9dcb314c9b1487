// Chat completions with no LLM client: an app that posts the request and parses the events itself.
const { request: httpRequest } = require('node:http');
const { json } = require('node:stream/consumers');

/** Each posts `init` and gives the status, and the body as an async iterable of bytes. */
const TRANSPORTS = {
  fetch: () => (url, init) => fetch(url, init),
  'node:http':
    () =>
    (url, { body, ...init }) =>
      new Promise((resolve, reject) => {
        httpRequest(url, init, (response) => resolve({ status: response.statusCode, body: response }))
          .on('error', reject)
          .end(body);
      }),
  axios:
    (axios) =>
    async (url, { body, ...init }) => {
      const settings = { responseType: 'stream', proxy: false, validateStatus: null };
      const { status, data } = await axios.default.request({ ...init, ...settings, url, data: body });
      return { status, body: data };
    },
  // Every undici shares one global dispatcher, so without its own agent a request may run on another version.
  'undici.request': (undici) => {
    const dispatcher = new undici.Agent();
    return async (url, init) => {
      const { statusCode, body } = await undici.request(url, { ...init, dispatcher });
      return { status: statusCode, body };
    };
  },
  'undici.fetch': (undici) => {
    const dispatcher = new undici.Agent();
    return (url, init) => undici.fetch(url, { ...init, dispatcher });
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

module.exports = async ({ load, url, CANARY, messages, transport = 'fetch', module }) => {
  const send = TRANSPORTS[transport](module && (await load(module)));
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${CANARY}` };
  async function post(request, signal) {
    const init = { method: 'POST', headers, body: JSON.stringify({ ...request, messages }), signal };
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
