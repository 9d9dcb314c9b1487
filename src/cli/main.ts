#!/usr/bin/env node
import { PRODUCT_VERSION } from '../support/product.ts';

const USAGE = `Usage: streamscope doctor
       streamscope view [--port N] [-- COMMAND]

doctor  Says why telemetry is or is not arriving. Run it in the app's directory, with the app's environment.
        It sends one test span to the configured endpoint, and exits with 1 if any check fails.
view    Serves a local page that draws each stream, and takes OTLP/HTTP on the same port (4318 by default).
        With a command, it runs that under the preload: streamscope view -- npm run dev`;

async function main(words: string[]): Promise<void> {
  const own = words.join(' ').split(/ --(?: |$)/, 1)[0]!;
  if (/^((doctor|view) )?(--help|-h|help)$/.test(own)) return console.log(USAGE);
  if (own === '--version') return console.log(PRODUCT_VERSION);
  if (words[0] === 'view') return (await import('./view/view.ts')).runView(words.slice(1));
  if (words.join(' ') !== 'doctor') {
    console.error(USAGE);
    process.exitCode = 2;
    return;
  }
  const { text, isHealthy } = await (await import('./doctor/doctor.ts')).runDoctor(process.cwd());
  // An explicit exit, since a client that the checks load may hold the process.
  process.stdout.write(text, () => process.exit(isHealthy ? 0 : 1));
}

void main(process.argv.slice(2));
