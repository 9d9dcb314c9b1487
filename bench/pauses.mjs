// The longest that streamscope's own work kept a thread from the app, by a CPU profile of that thread.
const OUR_FILE = /(?<!node_modules.*)\/dist\/[\w.-]+\.js$/;
/** Node's code counts as its caller's. So a method of Node's that we only wrap counts against us. */
const isNodes = (url) => url === '' || url.startsWith('node:') || url.includes('/@opentelemetry/api/');

export function longestPauseMs({ nodes, samples, timeDeltas }) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const ours = new Set();
  (function mark({ id, callFrame: { url }, children = [] }, isCallerOurs) {
    const isOurs = OUR_FILE.test(url) || (isCallerOurs && isNodes(url));
    if (isOurs) ours.add(id);
    for (const child of children) mark(byId.get(child), isOurs);
  })(nodes[0], false);

  let [longestUs, runUs] = [0, 0];
  for (const [index, id] of samples.entries()) {
    // A collection is the whole heap's. It neither counts nor ends a run.
    if (byId.get(id).callFrame.functionName === '(garbage collector)') continue;
    runUs = ours.has(id) ? runUs + (timeDeltas[index + 1] ?? 0) : 0;
    longestUs = Math.max(longestUs, runUs);
  }
  return longestUs / 1000;
}
