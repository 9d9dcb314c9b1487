// An app for the viewer. Each line on its input names a route, which it then visits as its own user.
const words = (count) => Array.from({ length: count }, (_, index) => `word${index} `);
const paced = { texts: words(30), firstMs: 150, gapMs: 15 };

export const INCIDENT_SCRIPTS = {
  direct: paced,
  raw: paced,
  leave: { ...paced, gated: true },
  agent: [{ tool: true, texts: [], firstMs: 150 }, paced],
  hang: { ...paced, gated: true },
  reset: { ...paced, fault: 'reset' },
  markup: { texts: ['<img src=x onerror="document.title=1">'], served: '<b>served</b>' },
  long: { texts: words(9990) },
};

export async function incidentsApp({ load, require, connect, sleep, release }) {
  const { default: express } = await load('express');
  const { listening, relay } = require('./servers.cjs');
  const [openai, vercel] = [await connect('openai'), await connect('vercel-ai')];
  async function* textsOf(model) {
    for await (const chunk of await openai.stream(model)) if (openai.textOf(chunk)) yield openai.textOf(chunk);
  }
  const { ai, request } = vercel;
  const weather = { inputSchema: ai.jsonSchema({ type: 'object' }), execute: () => sleep(700, 'fine') };
  const answers = {
    agent: () => ai.streamText(request('agent', { tools: { weather }, stopWhen: ai.isStepCount(3) })).textStream,
    raw: async () => (await openai.stream('raw').asResponse()).body,
    whole: async () => [JSON.stringify(await openai.whole('whole'))],
  };
  const routes = express().use('/leave', (_, response, next) => (response.on('close', () => release('leave')), next()));
  for (const name of ['direct', 'raw', 'leave', 'agent', 'hang', 'reset', 'refuse', 'markup', 'long', 'whole'])
    routes.post(`/${name}`, (_, response) =>
      Promise.resolve(answers[name]?.() ?? textsOf(name))
        .then((texts) => relay(texts, response))
        .catch(() => response.end()),
    );
  const { visit, close } = await listening(require('node:http').createServer(routes));
  for await (const name of require('node:readline').createInterface({ input: process.stdin })) {
    if (name === 'release') await release('hang');
    else void visit(`/${name}`).then((answer) => (name === 'leave' ? answer.body.cancel() : answer.text()));
  }
  close();
}
