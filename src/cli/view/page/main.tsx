import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/list.css';
import './styles/request.css';
import { render, type JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ENTRY_PATH } from '../api.ts';
import { EmptyPage } from './empty-page.tsx';
import { ListPage } from './list/list-page.tsx';
import { useLiveRows } from './live-rows.ts';
import { Link, useLocation } from './navigation.tsx';
import { RequestPage } from './request/request-page.tsx';

function App(): JSX.Element {
  const { rows, versionOf, tracesWithoutCalls, status } = useLiveRows();
  const { pathname, searchParams } = useLocation();
  const traceId = ENTRY_PATH.exec(pathname)?.[1];
  return (
    <>
      <header class="top">
        <Link href="/" class="brand">
          <img src="/icon.svg" alt="" width="22" height="22" /> streamscope
        </Link>
        <span class={`status ${status}`} role="status">
          {status === 'stopped' ? 'The viewer has stopped' : `Listening on ${location.host}`}
        </span>
        <ThemeButton />
      </header>
      <main>
        {traceId && <RequestPage key={pathname} path={pathname} version={versionOf(traceId)} />}
        {!traceId && rows.length > 0 && <ListPage rows={rows} query={searchParams} />}
        {!traceId && rows.length === 0 && status !== 'loading' && <EmptyPage otherTraces={tracesWithoutCalls} />}
      </main>
    </>
  );
}

function ThemeButton(): JSX.Element {
  const [chosen, setChosen] = useState(localStorage.getItem('theme'));
  document.documentElement.style.colorScheme = chosen ?? '';
  function toggle(): void {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    const next = (chosen ?? system) === 'dark' ? 'light' : 'dark';
    if (next === system) localStorage.removeItem('theme');
    else localStorage.setItem('theme', next);
    setChosen(localStorage.getItem('theme'));
  }
  return (
    <button onClick={toggle} aria-label="Switch between light and dark" title="Switch between light and dark">
      ◐
    </button>
  );
}

render(<App />, document.body);
