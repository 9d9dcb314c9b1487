// Installs the server and the model on first use, and tells the tests where they are.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ROOT } from '../../support/run-app.ts';

export default function setup({ provide }) {
  const paths = execFileSync(join(ROOT, '.ci/live/install'), {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [program, model] = paths.split('\n');
  provide('llama', { program, model });
}
