/** What `streamscope/next` is on the Edge runtime, for which Next.js compiles `instrumentation` too. It has no sockets to watch. */
export function register(): void {}
