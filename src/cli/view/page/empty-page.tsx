import type { JSX } from 'preact';

export function EmptyPage({ otherTraces }: { otherTraces: number }): JSX.Element {
  return (
    <section class="card empty">
      <h1>No LLM calls yet</h1>
      {otherTraces > 0 && (
        <p class="note">Your app is connected: its traces arrive, but none has an LLM call so far.</p>
      )}
      <p>If you started your app with the viewer, make it call a model. The call shows here by itself.</p>
      <pre>npx streamscope view -- npm run dev</pre>
      <p>Or leave this viewer running, and start your app in another terminal:</p>
      <pre>
        {location.port !== '4318' && `OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin} \\\n`}
        {'STREAMSCOPE_STREAM_CHUNK_CAPTURE=full \\\nnode --require streamscope/register app.js'}
      </pre>
      <p>
        If nothing comes, run <code>npx streamscope doctor</code> in the app's directory.
      </p>
    </section>
  );
}
