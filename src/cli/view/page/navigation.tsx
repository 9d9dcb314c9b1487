// The address bar holds which page is shown, and the list's filters and order.
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

let listHref = '/';

export function useLocation(): URL {
  const [href, setHref] = useState(location.href);
  useLayoutEffect(() => addEventListener('popstate', () => setHref(location.href)), []);
  const url = new URL(href);
  if (url.pathname === '/') listHref = `/${url.search}`;
  return url;
}

/** The list as it was last filtered and sorted. */
export function lastListHref(): string {
  return listHref;
}

function navigate(href: string): void {
  history.pushState(null, '', href);
  dispatchEvent(new Event('popstate'));
  scrollTo(0, 0);
}

export function setQuery(changes: Record<string, string>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, '', url);
  dispatchEvent(new Event('popstate'));
}

export function Link(props: { href: string; class?: string; children: ComponentChildren }): JSX.Element {
  function follow(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(props.href);
  }
  return <a {...props} onClick={follow} />;
}
