// A library that has changed its shape costs figures, and nothing of the app's.
import { expect, test } from 'vitest';
import { runApp } from './support/run-app.ts';

test("a Registry's results reach the app, whatever they are", async () => {
  const run = await runApp(async ({ load }) => {
    class Port {
      registry = new Registry();
    }
    class Registry {
      getPort() {
        return new Port();
      }
      getEmbeddingsPort() {
        return new Port();
      }
      resolveTaskChain() {
        return ['a'];
      }
      selectViableChain() {}
      selectByAlias() {}
      selectModel() {
        return 'selected';
      }
    }
    Port.prototype.streamText = async () => 'promised';
    Port.prototype.generateText = function () {
      return this.registry.selectModel();
    };
    (await load('streamscope')).start().patch('@llm-ports/core', { Registry });
    const port = new Registry().getPort();
    return [await port.streamText({}), port.generateText({})];
  });
  expect(run.result).toEqual(['promised', 'selected']);
  expect(run.operations).toMatchObject([{ name: 'gen_ai.generateText', failed: false }]);
});

test('a graph runs its task, whatever signal that is given', async () => {
  const run = await runApp(async ({ load }) => {
    class CompiledStateGraph {
      ['_runLoop']({ runner }) {
        return runner.tick();
      }
    }
    (await load('streamscope')).start().patch('@langchain/langgraph', { CompiledStateGraph });
    const task = { name: 'node', timeout: 1, proc: { invoke: () => 'ran' } };
    const runner = { tick: () => task.proc.invoke({}, { signal: { aborted: false } }) };
    return new CompiledStateGraph()['_runLoop']({ runner, loop: { tasks: { task } } });
  });
  expect(run.result).toBe('ran');
});

test('Koa makes its context, whatever a router has left on an earlier one', async () => {
  const run = await runApp(async ({ load, require }) => {
    const { default: Koa } = await load('koa');
    const app = new Koa();
    const server = require('node:http').createServer((request, response) => {
      Object.assign(app.createContext(request, response), { _matchedRoute: Object.create(null) });
      response.end(app.createContext(request, response).path);
    });
    const { visit, close } = await require('./servers.cjs').listening(server);
    return (await visit('/path')).text().finally(close);
  });
  expect(run.result).toBe('/path');
});
