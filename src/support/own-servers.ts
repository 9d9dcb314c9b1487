/** The HTTP servers that we start, such as the Prometheus endpoint. Their requests are not the app's. */
export const ownServers = new WeakSet<object>();
