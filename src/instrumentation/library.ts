import type { Method, Undo } from '../support/methods.ts';

/** A class whose prototype we patch. */
export interface PatchableClass {
  readonly prototype: Record<string, unknown>;
}

export type ModuleExports = Readonly<Record<string, unknown>>;

export interface PatchTarget {
  /** The files that define the class, from the package's root. Hooking them catches subpath imports too. */
  readonly files: readonly string[];
  /** The dotted path from the package's main exports to the class, for a manual patch or a file that has moved. */
  readonly path: string;
  /** The name that `files` export it under, if that is not the last of `path`. */
  readonly exportName?: string;
  /** True if older supported versions lack it. */
  readonly optional?: boolean;
  /** Returns false, having changed nothing, if the class does not have the shape that the patch needs. */
  patch(target: PatchableClass, exports: ModuleExports): boolean;
}

export interface Library {
  readonly packageName: string;
  /** The oldest and newest versions that the tests run. */
  readonly tested: readonly [string, string];
  /** The package's main files, from its root. */
  readonly entries: readonly string[];
  readonly targets: readonly PatchTarget[];
  /** Older versions are left alone without a warning, since other packages bring them along. */
  readonly oldestPatched?: string;
  /** Sets up what works without seeing the library load. */
  install?(): Undo;
  /** Functions of ES modules to replace, which only the module that declares them can do. */
  readonly functions?: readonly string[];
  wrapFunction?(name: string, original: Method): Method;
}

/** The CommonJS and ESM builds of each file, as Stainless names them. */
export function bothFormats(...stems: string[]): string[] {
  return stems.flatMap((stem) => [`${stem}.js`, `${stem}.mjs`]);
}
