// Reads what recorder.cjs noted.
const ofType = ({ events }, type) => events.filter((event) => event.type === type);
export const completions = (recording) => ofType(recording, 'llm.completion');
export const failures = (recording) => ofType(recording, 'llm.failed');
export const tokens = (recording) => ofType(recording, 'llm.token');
export const nodeEnds = (recording) => ofType(recording, 'node').filter(({ phase }) => phase === 'completed');

/** Each event as a line, such as `started outer/inner`. */
export const outline = ({ events }) =>
  events.map(({ phase, type, namespace }) => `${phase ?? type} ${namespace.join('/')}`.trim());
