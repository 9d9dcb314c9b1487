export type Finding =
  | { readonly level: 'ok' | 'info'; readonly text: string }
  | { readonly level: 'warn' | 'fail'; readonly text: string; readonly fix: string };

/** Orders dotted versions by their numbers, pre-release numbers included. */
export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, 'en', { numeric: true });
}
