/** `node:crypto` takes milliseconds to load, and most apps never need an id of ours. */
export function randomUUID(): string {
  return process.getBuiltinModule('node:crypto').randomUUID();
}
