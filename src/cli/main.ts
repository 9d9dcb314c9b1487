#!/usr/bin/env node
import { PRODUCT_VERSION } from '../support/product.ts';
import { runDoctor } from './doctor/doctor.ts';

const USAGE = `Usage: streamscope doctor

Says why telemetry is or is not arriving. Run it in the app's directory, with the app's environment.
It sends one test span to the configured endpoint, and exits with 1 if any check fails.`;

const command = process.argv.slice(2).join(' ');
if (command === 'doctor') {
  // An explicit exit, since a client that the checks load may hold the process.
  void runDoctor(process.cwd()).then(({ text, isHealthy }) =>
    process.stdout.write(text, () => process.exit(isHealthy ? 0 : 1)),
  );
} else if (command === '--version') console.log(PRODUCT_VERSION);
else if (/^(doctor )?(--help|-h|help)$/.test(command)) console.log(USAGE);
else {
  console.error(USAGE);
  process.exitCode = 2;
}
