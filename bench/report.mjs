// Turns measured lines into rows of a Markdown table.
import { summarize } from './statistics.mjs';

const NOISE = 'within the noise';
const NO_INTERVAL = 'one set: noise unknown';
/** How many times the cost of a chunk must rise from one size to the next to be called out. */
const GROWTH = 2;

const number = (value) =>
  value.toLocaleString('en-US', {
    maximumSignificantDigits: 3,
    maximumFractionDigits: 3,
    roundingPriority: 'lessPrecision',
  });
const interval = ({ value, low, high }) =>
  Number.isFinite(low) ? `${number(value)} [${number(low)}, ${number(high)}]` : number(value);
const sizeOf = ({ chunks }) => chunks?.toLocaleString('en-US');

function verdict(estimate, most) {
  if (estimate?.high <= most) return 'met';
  return estimate?.low > most ? 'MISSED' : NOISE;
}

function arrived({ delivered }, name) {
  if (!delivered) return '';
  const { share, spans, events } = delivered(name);
  return `${(share * 100).toFixed(1)}% ${number(spans)}s ${number(events)}e`;
}

function headlineRow(line, row) {
  const { unit, sets, goal, limit, measured, judged } = line;
  const shared = { Unit: unit, Chunks: sizeOf(line), Goal: goal ? `≤ ${goal}×` : `≤ ${limit}` };
  if (!sets) {
    return {
      ...shared,
      'Ours adds': Object.entries(measured)
        .map(([name, value]) => `${name} ${number(value)}`)
        .join(', '),
      Verdict: verdict({ low: judged, high: judged }, limit),
    };
  }
  const { bare, ours, peer, ratio } = summarize(sets);
  return {
    ...shared,
    Bare: number(bare),
    'Ours adds': interval(ours),
    'Peer adds': interval(peer),
    Ratio: goal && (ratio ? interval(ratio) : NOISE),
    Verdict: sets.length < 2 ? NO_INTERVAL : goal ? verdict(ratio, goal) : verdict(ours, limit),
    Peer: row.peer.title,
    'Ours sent': arrived(line, 'ours'),
    'Peer sent': arrived(line, 'peer'),
  };
}

function wideRows(lines) {
  const summaries = lines.map(({ sets }) => summarize(sets));
  return lines.map((line, index) => {
    const { bare, ours } = summaries[index];
    const smaller =
      line.unit === 'µs/chunk' && lines[index - 1]?.unit === line.unit ? summaries[index - 1].ours : undefined;
    const grows = smaller && ours.low > Math.max(0, smaller.value) && ours.value > GROWTH * smaller.value;
    return {
      Unit: line.unit,
      Chunks: sizeOf(line),
      Bare: number(bare),
      'Ours adds': interval(ours),
      Note: grows ? 'WORSE THAN LINEAR' : ours.low > 0 ? '' : line.sets.length < 2 ? NO_INTERVAL : NOISE,
      'Ours sent': index === 0 ? arrived(line, 'ours') : '',
    };
  });
}

export const TABLES = {
  headline: {
    columns: [
      'Row',
      'Unit',
      'Chunks',
      'Bare',
      'Ours adds',
      'Peer adds',
      'Ratio',
      'Goal',
      'Verdict',
      'Peer',
      'Ours sent',
      'Peer sent',
    ],
    rowsOf: (lines, row) => lines.map((line) => headlineRow(line, row)),
  },
  wide: { columns: ['Row', 'Unit', 'Chunks', 'Bare', 'Ours adds', 'Note', 'Ours sent'], rowsOf: wideRows },
};

export const LEGEND = `Added cost is the mean over sets of each one's median difference from the bare client, with its 95% interval in brackets.
"Sent" is the share of calls whose trace arrived, the spans of a call (s), and the most events on a span (e).`;

export function markdown(columns, rows) {
  const cells = [columns, ...rows.map((row) => columns.map((column) => row[column] ?? ''))];
  const widths = columns.map((_, column) => Math.max(...cells.map((line) => line[column].length)));
  return cells
    .toSpliced(
      1,
      0,
      widths.map((width) => '-'.repeat(width)),
    )
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`)
    .join('\n');
}
