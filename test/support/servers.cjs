// Each starts a server whose `POST /api/chat/:id` relays the async iterable of strings that `answer(id)` gives.
const { once } = require('node:events');
const { createServer } = require('node:http');
const { Readable } = require('node:stream');

const TYPE = 'text/event-stream';

async function relay(texts, response) {
  response.setHeader('content-type', TYPE);
  for await (const text of texts) response.write(text);
  response.end();
}

const onExpress = (module) => async (load, answer) => {
  const { default: express } = await load(module);
  const router = express.Router().post('/chat/:id', (request, response) => relay(answer(request.params.id), response));
  return createServer(express().use(express.json()).use('/api', router));
};

const SERVERS = {
  'node:http': async (_, answer) =>
    createServer((request, response) => relay(answer(request.url.split('/')[3]), response)),
  express: onExpress('express'),
  'express 4': onExpress('express-v4'),
  async fastify(load, answer) {
    const app = (await load('fastify')).default();
    app.post('/api/chat/:id', (request, reply) => reply.type(TYPE).send(Readable.from(answer(request.params.id))));
    await app.ready();
    return app.server;
  },
  async hono(load, answer) {
    const [{ Hono }, { streamText }, { createAdaptorServer }] = await Promise.all(
      ['hono', 'hono/streaming', '@hono/node-server'].map(load),
    );
    const chat = new Hono().post('/chat/:id', (context) =>
      streamText(context, async (stream) => {
        for await (const text of answer(context.req.param('id'))) await stream.write(text);
      }),
    );
    return createAdaptorServer(new Hono().use((_, next) => next()).route('/api', chat));
  },
  async koa(load, answer) {
    const [{ default: Koa }, { default: Router }] = await Promise.all(['koa', '@koa/router'].map(load));
    const router = new Router({ prefix: '/api' }).post('/chat/:id', (context) => {
      context.type = TYPE;
      context.body = Readable.from(answer(context.params.id));
    });
    return createServer(new Koa().use(router.routes()).callback());
  },
  async nest(load, answer) {
    const [{ Controller, Module, Param, Post, Res }, { NestFactory }] = await Promise.all(
      ['@nestjs/common', '@nestjs/core'].map(load),
    );
    class Chat {
      chat(id, response) {
        return relay(answer(id), response);
      }
    }
    [Param('id'), Res()].forEach((decorate, index) => decorate(Chat.prototype, 'chat', index));
    Post('chat/:id')(Chat.prototype, 'chat', Object.getOwnPropertyDescriptor(Chat.prototype, 'chat'));
    Controller('api')(Chat);
    function Root() {}
    Module({ controllers: [Chat] })(Root);
    return (await (await NestFactory.create(Root, { logger: false })).init()).getHttpServer();
  },
};

/** Listens on loopback, and gives `visit(path, init)` and `close()`. */
async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    visit: (path, init) => fetch(`http://127.0.0.1:${server.address().port}${path}`, { method: 'POST', ...init }),
    close: () => server.close().closeAllConnections(),
  };
}

module.exports = { SERVERS, listening, relay };
