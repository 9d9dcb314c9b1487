// The servers that leave no route on Node's request.
import { listenTo } from '../../support/channels.ts';
import { guarded } from '../../support/log.ts';
import type { Method, Undo } from '../../support/methods.ts';
import type { Library, PatchableClass } from '../library.ts';
import { wrapMethod, type Wrapper } from '../wrap.ts';
import { nameRoute } from './node-response.ts';

const HONO_ROUTERS = { SmartRouter: 'smart-router', PatternRouter: 'pattern-router' };

export function watchFastify(): Undo {
  type Message = { request: { raw: unknown }; route: { url: unknown } };
  return listenTo('tracing:fastify.request.handler:start', ({ request, route }: Message) =>
    nameRoute(() => route.url, request.raw),
  );
}

const koa: Library = {
  packageName: 'koa',
  tested: ['3.3.1', '3.3.1'],
  entries: [],
  targets: [
    {
      files: ['lib/application.js'],
      path: 'prototype.constructor',
      exportName: 'prototype.constructor',
      patch: patchKoa,
    },
  ],
};

function patchKoa({ prototype }: PatchableClass): boolean {
  wrapMethod(prototype, 'createContext', (createContext, app, args) => {
    const context = createContext.apply(app, args);
    // @koa/router sets this.
    guarded('finding a route', () => nameRoute(() => context._matchedRoute?.toString(), args[0]));
    return context;
  });
  return true;
}

const hono: Library = {
  packageName: 'hono',
  tested: ['4.13.28', '4.13.28'],
  entries: [],
  targets: Object.entries(HONO_ROUTERS).map(([path, directory]) => ({
    files: ['dist', 'dist/cjs'].map((build) => `${build}/router/${directory}/router.js`),
    path,
    patch: ({ prototype }) => (wrapMethod(prototype, 'match', noteHonoMatch), true),
  })),
};

const noteHonoMatch: Wrapper = (match, router, args) => {
  const result = match.apply(router, args);
  guarded('finding a route', () => {
    // At its first match, a SmartRouter replaces the method with that of the router which it has picked.
    if (Object.hasOwn(router, 'match')) wrapMethod(router, 'match', noteHonoMatch);
    nameRoute(() => honoRoute(result[0]));
  });
  return result;
};

/** Hono's matches include middleware. A route's own handler takes no `next`, or else is for one method only. */
function honoRoute(matches: readonly [[Method, { method: string; path: string }]][]): string | undefined {
  const routes = matches.map(([entry]) => entry);
  return (routes.find(([handler]) => handler.length < 2) ?? routes.find(([, { method }]) => method !== 'ALL'))?.[1]
    .path;
}

export const ROUTER_LIBRARIES: readonly Library[] = [koa, hono];
