// The build fills these in with bundled source text, so that our threads start even inside an app's own bundle.
declare const BUNDLED_LOADER_THREAD: string;
declare const BUNDLED_SENDER_THREAD: string;

export function loaderThreadSource(): string {
  return BUNDLED_LOADER_THREAD;
}

export function senderThreadSource(): string {
  return BUNDLED_SENDER_THREAD;
}
