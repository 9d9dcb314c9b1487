import { printable } from '../../support/log.ts';
import { PRODUCT_VERSION } from '../../support/product.ts';
import { checkClashes } from './clashes.ts';
import { checkClients } from './clients.ts';
import type { Finding } from './finding.ts';
import { findInstalled } from './installed.ts';
import { checkNext } from './next-js.ts';
import { readProject } from './project.ts';
import { checkSettings } from './settings.ts';
import { checkExport } from './test-export.ts';

const LABELS = { ok: 'ok  ', info: '    ', warn: 'warn', fail: 'FAIL' } as const;

export async function runDoctor(directory: string): Promise<{ text: string; isHealthy: boolean }> {
  const installed = findInstalled(directory);
  const project = readProject(directory);
  const sections: Record<string, Finding[]> = {
    Settings: checkSettings(),
    ...(project.next && { 'Next.js': checkNext(project.next, installed) }),
    Clients: await checkClients(installed, project),
    Clashes: checkClashes(installed, project),
    Export: await checkExport(),
  };
  const failures = Object.values(sections)
    .flat()
    .filter(({ level }) => level === 'fail').length;
  const lines = [
    `streamscope ${PRODUCT_VERSION} on Node ${process.versions.node}`,
    ...Object.entries(sections).flatMap(([title, findings]) => ['', title, ...findings.flatMap(describe)]),
    '',
    failures === 0 ? 'No check failed.' : `${failures} ${failures === 1 ? 'check' : 'checks'} failed.`,
  ];
  return { text: `${lines.map(printable).join('\n')}\n`, isHealthy: failures === 0 };
}

function describe(finding: Finding): string[] {
  const line = `  ${LABELS[finding.level]}  ${finding.text}`;
  return finding.fix ? [line, `        Fix: ${finding.fix}`] : [line];
}
