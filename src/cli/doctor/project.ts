// What the app's own files say of how it is built. They are read as text and never run.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

interface SourceFile {
  readonly name: string;
  /** Without its comments. */
  readonly text: string;
}

export interface NextApp {
  readonly instrumentation: SourceFile | undefined;
  /** The packages that its configuration keeps out of the bundle. */
  readonly externals: readonly string[];
}

export interface Project {
  readonly next: NextApp | undefined;
  /** A bundler that one of its scripts runs. */
  readonly bundler: string | undefined;
}

type Manifest = Partial<Record<'dependencies' | 'devDependencies' | 'scripts', Record<string, unknown>>>;

const BUNDLER =
  /(?<![\w./-])(esbuild(?=.*--bundle)|webpack|rspack|rollup|rolldown|ncc|tsup|tsdown|bun build)(?![\w.-])/;
const EXTERNALS = /server(?:Components)?ExternalPackages["']?\s*:\s*\[([^\]]*)\]/;
/** A string is matched first, so that a URL or a glob in one starts no comment. */
const STRING_OR_COMMENT = /("[^"\n]*"|'[^'\n]*'|`[^`]*`)|\/\/.*|\/\*[^]*?\*\//g;

export function readProject(directory: string): Project {
  const { dependencies, devDependencies, scripts } = readManifest(directory);
  const config = firstOf(directory, ['next.config'], ['js', 'mjs', 'ts', 'mts']);
  if (!config && !dependencies?.next && !devDependencies?.next) {
    return { next: undefined, bundler: BUNDLER.exec(Object.values(scripts ?? {}).join('\n'))?.[1] };
  }
  const instrumentation = firstOf(directory, ['instrumentation', 'src/instrumentation'], ['ts', 'js', 'tsx', 'jsx']);
  const externals = EXTERNALS.exec(config?.text ?? '')?.[1]?.match(/[^\s"'`,]+/g) ?? [];
  return { next: { instrumentation, externals }, bundler: undefined };
}

function readManifest(directory: string): Manifest {
  try {
    return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')) ?? {};
  } catch {
    return {};
  }
}

function firstOf(directory: string, stems: readonly string[], extensions: readonly string[]): SourceFile | undefined {
  for (const name of stems.flatMap((stem) => extensions.map((extension) => `${stem}.${extension}`))) {
    try {
      return { name, text: readFileSync(join(directory, name), 'utf8').replace(STRING_OR_COMMENT, '$1') };
    } catch {
      // Most of these names do not exist.
    }
  }
  return undefined;
}
