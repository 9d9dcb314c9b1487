import { preload } from './support/preload.ts';

preload((streamscope) => streamscope.start());
