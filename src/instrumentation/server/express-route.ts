// Express, and NestJS on it. Its `baseUrl` holds the visitor's own values, so the template is rebuilt from the routers.
import type { IncomingMessage } from 'node:http';

interface Router {
  readonly stack?: readonly Layer[];
}

interface Match {
  readonly path: string;
  readonly params: Readonly<Record<string, unknown>>;
}

interface Layer {
  readonly route?: object;
  readonly handle: Router;
  // Express 5
  readonly slash?: boolean;
  readonly matchers?: readonly ((path: string) => Match | false)[];
  // Express 4
  readonly regexp?: RegExp;
  readonly keys?: readonly { readonly name: string }[];
}

interface ExpressRequest {
  readonly route?: { readonly path: unknown };
  readonly originalUrl?: string;
  readonly app?: { readonly _router?: Router; readonly router?: Router; path(): string };
}

const MAX_ROUTER_DEPTH = 16;
/** The mounts through which each route can be reached. */
const waysTo = new WeakMap<object, Layer[][]>();

export function expressRoute(request: IncomingMessage): string | undefined {
  const { route, app, originalUrl } = request as ExpressRequest;
  if (!route || !app?.path || !originalUrl) return undefined;
  // In Express 4, reading `router` throws.
  if (!waysTo.has(route)) waysTo.set(route, findWays(app._router ?? app.router!, route, 0));
  const appPath = app.path().replace(/\/+$/, '');
  const segments = originalUrl.split('?', 1)[0]!.split('/');
  const inApp = `/${segments.slice(appPath.split('/').length).join('/')}`;
  for (const mounts of waysTo.get(route)!) {
    const prefix = templateOf(mounts, inApp);
    if (prefix !== undefined) return `${appPath}${prefix}${route.path}`.replace(/(?<=.)\/$/, '');
  }
  return undefined;
}

function findWays({ stack = [] }: Router, route: object, depth: number): Layer[][] {
  if (depth > MAX_ROUTER_DEPTH) return [];
  return stack.flatMap((layer) => {
    if (layer.route) return layer.route === route ? [[]] : [];
    return findWays(layer.handle, route, depth + 1).map((rest) => [layer, ...rest]);
  });
}

function templateOf([mount, ...deeper]: Layer[], path: string): string | undefined {
  if (!mount) return '';
  const match = matchOf(mount, path);
  const matched = match?.path.replace(/\/$/, '');
  const own = match && withNames(matched!, match.params);
  const rest = own === undefined ? undefined : templateOf(deeper, path.slice(matched!.length) || '/');
  return rest === undefined ? undefined : own + rest;
}

function matchOf({ slash, matchers, regexp, keys = [] }: Layer, path: string): Match | undefined {
  if (slash) return { path: '', params: {} };
  // A mount by regular expression has no template, and what it matched is the visitor's.
  if (matchers) return matchers.map((each) => each.name !== 'regexpMatcher' && each(path)).find(Boolean) || undefined;
  const found = regexp?.source.endsWith('(?=\\/|$)') ? regexp.exec(path) : undefined;
  if (!found) return undefined;
  const values = keys.map(({ name }, index) => [name, decodeURIComponent(found[index + 1] ?? '')]);
  return { path: found[0], params: Object.fromEntries(values) };
}

/** Puts each parameter's name where its value stands, from the right. Gives nothing if a value cannot be placed. */
function withNames(matched: string, params: Match['params']): string | undefined {
  let [before, after] = [decodeURIComponent(matched), ''];
  for (const [name, given] of Object.entries(params).toReversed()) {
    const value = [given ?? ''].flat().join('/');
    if (value === '') continue;
    const asSegment = `${before}/`.lastIndexOf(`/${value}/`);
    const at = asSegment === -1 ? before.lastIndexOf(value) : asSegment + 1;
    if (at === -1) return undefined;
    [before, after] = [before.slice(0, at), `:${name}${before.slice(at + value.length)}${after}`];
  }
  return before + after;
}
