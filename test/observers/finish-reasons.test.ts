import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';

const STANDARD_REASONS = {
  COMPLETE: 'stop',
  FINISH: 'stop',
  FINISHED: 'stop',
  STOP_CRITERIA_MET: 'stop',
  eos_token: 'stop',
  LENGTH: 'length',
  MAX_TOKENS: 'length',
  ERROR_LIMIT: 'length',
  TOOL_CALL: 'tool_calls',
  CONTENT_FILTERED: 'content_filter',
  ERROR_TOXIC: 'content_filter',
  IMAGE_SAFETY: 'content_filter',
  pause_turn: 'pause_turn',
};

test("observers get each provider's finish reason as a standard one, and spans get it as it came", async () => {
  const reasons = Object.keys(STANDARD_REASONS);
  function answer(_request, response, body) {
    const choice = { index: 0, message: { content: 'a' }, finish_reason: JSON.parse(body).model };
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ choices: [choice] }));
  }
  const run = await runApp(
    async (tools) => {
      const { record } = await tools.require('../observers/recorder.cjs')(tools);
      const { whole } = await tools.connect('openai');
      const seen = {};
      for (const reason of tools.input) seen[reason] = (await record(() => whole(reason))).events[0].finish_reason;
      return seen;
    },
    { answer, input: reasons },
  );
  expect(run.result).toEqual(STANDARD_REASONS);
  expect(run.calls.flatMap(({ attributes }) => attributes['gen_ai.response.finish_reasons'])).toEqual(reasons);
});
