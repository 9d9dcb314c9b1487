import { DashboardLinkBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { ATTR } from '../../src/semconv/names.ts';
import { label } from './promql.ts';

export interface Search {
  readonly title: string;
  /** Attributes whose values come from the series that was clicked. Jaeger finds nothing for an empty one. */
  readonly sameAs?: readonly string[];
  readonly tags?: Readonly<Record<string, string>>;
  readonly minSeconds?: number;
  readonly spanName?: string;
}

export const OF_MODEL: Search = { title: 'Calls to this model in Jaeger', sameAs: [ATTR.requestModel] };

/** A link to Jaeger's search, for the dashboard's service and time range. */
export function jaegerLink({ title, sameAs = [], tags = {}, minSeconds, spanName }: Search): DashboardLinkBuilder {
  const clicked = sameAs.map((attribute) => [attribute, `\${__field.labels.${label(attribute)}:percentencode}`]);
  // Grafana must still see its variables, so only the text between them is encoded.
  const encodedTags = JSON.stringify({ ...Object.fromEntries(clicked), ...tags }).replace(
    /(\$\{.*?\})|./g,
    (text, variable) => variable ?? encodeURIComponent(text),
  );
  const parameters = [
    'service=${service:percentencode}',
    // Grafana's times are in milliseconds, and Jaeger's in microseconds.
    'start=${__from}000',
    'end=${__to}000',
    'limit=20',
    `tags=${encodedTags}`,
    ...(minSeconds ? [`minDuration=${minSeconds}s`] : []),
    ...(spanName ? [`operation=${spanName}`] : []),
  ];
  return new DashboardLinkBuilder(title).url(`\${jaeger:raw}/search?${parameters.join('&')}`).targetBlank(true);
}
