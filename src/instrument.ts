import { preload } from './support/preload.ts';

preload((streamscope) => new streamscope.LlmStreamInstrumentation());
