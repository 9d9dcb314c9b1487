import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, dirname, join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isMainThread, parentPort } from 'node:worker_threads';
import { guarded } from './log.ts';
import { namedLike, replaceMethod } from './methods.ts';
import type * as Streamscope from '../index.ts';

const PRELOAD_NAME = /^streamscope\/(register|instrument)$/;
const PRELOAD_OPTION = /(?<=^|\s)(-r|--require|--import)(?:=|\s+)("?)(streamscope\/(?:register|instrument))\2(?=\s|$)/g;

/** Node runs preloads on its loader thread too, which alone among workers has no parent port. */
export function preload(begin: (streamscope: typeof Streamscope) => unknown): void {
  if (!isMainThread && !parentPort) return;
  // By the package's own name, so that the preloads and the app share one copy.
  guarded('preloading', () => begin(require('streamscope')));
  guarded('passing on the preload', pinForChildren);
}

/** A child process inherits the preload's name, and dies if it cannot resolve that from its own directory. */
function pinForChildren(): void {
  const { execArgv, env } = process;
  const options = [...execArgv, env.NODE_OPTIONS ?? ''].join(' ');
  if (isMainThread && options.search(PRELOAD_OPTION) >= 0) keepFindableByWorkers();
  for (const [index, argument] of execArgv.entries()) {
    const [flag, name] = argument.includes('=') ? argument.split('=') : [execArgv[index - 1], argument];
    if (!['-r', '--require', '--import'].includes(flag!) || !PRELOAD_NAME.test(name!)) continue;
    execArgv[index] = argument.replace(name!, () => locate(flag!, name!));
  }
  if (env.NODE_OPTIONS === undefined) return;
  env.NODE_OPTIONS = env.NODE_OPTIONS.replace(
    PRELOAD_OPTION,
    (_option, flag: string, _quote, name: string) => `${flag} ${JSON.stringify(locate(flag, name))}`,
  );
}

/**
 * A worker thread inherits Node's own copy of the options, which cannot be rewritten, and resolves the name from the
 * current directory. So once the app has left the directories that can see the package, `NODE_PATH` leads to it.
 */
function keepFindableByWorkers(): void {
  const { chdir, env } = process;
  const searched = createRequire(join(process.cwd(), sep)).resolve.paths('streamscope') ?? [];
  function addToNodePath(): void {
    const modules = searched.find((directory) => existsSync(join(directory, 'streamscope')));
    if (!modules || join(process.cwd(), sep).startsWith(join(dirname(modules), sep))) return;
    const paths = env.NODE_PATH ? env.NODE_PATH.split(delimiter) : [];
    if (!paths.includes(modules)) env.NODE_PATH = [...paths, modules].join(delimiter);
  }
  function changeDirectory(directory: string): void {
    chdir.call(process, directory);
    guarded('passing on the preload', addToNodePath);
  }
  replaceMethod(process, 'chdir', namedLike(chdir, changeDirectory));
}

function locate(flag: string, name: string): string {
  const file = join(__dirname, `${name.split('/')[1]}.js`);
  return flag === '--import' ? pathToFileURL(file).href : file;
}
