import { fields } from './json.ts';
import { readOpenAiUsage } from './openai-usage.ts';
import type { Wire } from './wire.ts';

export const openAiEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    const response = fields(payload);
    reading.identify(response.id, response.model);
    readOpenAiUsage(response.usage, reading);
  },
};
