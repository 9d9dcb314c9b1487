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

interface App {
  readonly _router?: Router;
  readonly router?: Router;
  path(): string;
}

interface ExpressRequest {
  readonly route?: { readonly path: unknown };
  readonly originalUrl?: string;
  readonly app?: App;
}

const MAX_ROUTER_DEPTH = 16;
const MAX_TEMPLATES_OF_MOUNT = 100;
/** Each route's app, and the mounts through which the route can be reached. */
const waysTo = new WeakMap<object, { readonly app: App; readonly ways: Layer[][] }>();
/** Those that are proven to hold nothing of a visitor's, by their lower case. */
const templatesOf = new WeakMap<Layer, Map<string, string>>();

export function expressRoute(request: IncomingMessage): string | undefined {
  const { route, app, originalUrl } = request as ExpressRequest;
  if (!route || !app?.path || !originalUrl) return undefined;
  // In Express 4, reading `router` throws.
  const found = waysTo.get(route) ?? { app, ways: findWays(app._router ?? app.router!, route, 0) };
  // After an error in a mounted app, `request.app` is the outer one.
  if (found.ways.length > 0) waysTo.set(route, found);
  const appPath = found.app.path().replace(/\/+$/, '');
  const segments = originalUrl.split('?', 1)[0]!.split('/');
  const inApp = `/${segments.slice(appPath.split('/').length).join('/')}`;
  for (const mounts of found.ways) {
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
  // Without escapes, a parameter's value is the same as its text in the path.
  const match = matchOf(mount, path.replaceAll('%', '_')) ?? matchOf(mount, path);
  const matched = match?.path.replace(/\/$/, '');
  const own = match && withNames(mount, matched!, match.params);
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

/** Puts each parameter's name where its value stands, from the right. Gives nothing if a visitor's text would remain. */
function withNames(mount: Layer, matched: string, params: Match['params']): string | undefined {
  const isOpenAt = (at: number): boolean => isOpen(mount, matched, at);
  const placed: [from: number, to: number][] = [];
  let [before, after] = [matched, ''];
  for (const [name, given] of Object.entries(params).toReversed()) {
    const value = [given ?? ''].flat().join('/');
    if (value === '') continue;
    const places = placesOf(value, before);
    const at = (places.length > 1 ? places.find(isOpenAt) : undefined) ?? places[0];
    if (at === undefined) return undefined;
    placed.push([at, at + value.length]);
    [before, after] = [before.slice(0, at), `:${name}${before.slice(at + value.length)}${after}`];
  }
  // Express ignores case, so the first spelling stands for all.
  const key = (before + after).toLowerCase();
  const known = templatesOf.get(mount) ?? new Map<string, string>();
  if (known.has(key)) return known.get(key);
  for (let at = 0; at < matched.length; at++)
    if (!placed.some(([from, to]) => at >= from && at < to) && isOpenAt(at)) return undefined;
  if (known.size >= MAX_TEMPLATES_OF_MOUNT) return undefined;
  templatesOf.set(mount, known.set(key, before + after));
  return before + after;
}

/** From the right, and first those that are whole segments. */
function placesOf(value: string, path: string): number[] {
  const places: number[] = [];
  for (let at = path.indexOf(value); at !== -1; at = path.indexOf(value, at + 1)) places.push(at);
  const isSegment = (at: number): boolean => path[at - 1] === '/' && (path[at + value.length] ?? '/') === '/';
  return [...places.filter((at) => !isSegment(at)), ...places.filter(isSegment)].toReversed();
}

/** Whether the mount takes other characters at this place, which is then the visitor's to fill. */
function isOpen(mount: Layer, path: string, at: number): boolean {
  if (path[at] === '/') return false;
  const others = /\d/.test(path[at]!) ? ['7', '8', '9'] : ['d', 'e', 'f'];
  return others.every(
    (other) => matchOf(mount, path.slice(0, at) + other + path.slice(at + 1))?.path.length === path.length,
  );
}
