/**
 * Every real client, at its oldest and newest supported version. `file` is in clients/ and `options` go to it.
 * `except` names the endings that the client gives no way to reach or to see, with the reason.
 */
export const CLIENTS = [
  { title: 'openai 4.0', file: 'openai', options: { module: 'openai-v4' }, provider: 'openai' },
  { title: 'openai 5', file: 'openai', options: { module: 'openai-v5' }, provider: 'openai' },
  { title: 'openai 6', file: 'openai', options: { module: 'openai-v6' }, provider: 'openai' },
  { title: 'openai 7', file: 'openai', provider: 'openai' },
  { title: 'openai 5 responses', file: 'responses', options: { module: 'openai-v5' }, provider: 'openai' },
  { title: 'openai 7 responses', file: 'responses', provider: 'openai' },
  { title: 'anthropic 0.32', file: 'anthropic', options: { module: 'anthropic-oldest' }, provider: 'anthropic' },
  {
    title: 'anthropic 0.32 beta',
    file: 'anthropic',
    options: { module: 'anthropic-oldest', beta: true },
    provider: 'anthropic',
  },
  { title: 'anthropic 1', file: 'anthropic', provider: 'anthropic' },
  { title: 'anthropic 1 beta', file: 'anthropic', options: { beta: true }, provider: 'anthropic' },
  {
    title: 'gemini 1.20',
    file: 'gemini',
    options: { module: 'genai-oldest' },
    provider: 'gcp.gemini',
    except: { 'error-frame': 'the client drops the frame, so the stream reads as truncated' },
  },
  { title: 'gemini 3', file: 'gemini', provider: 'gcp.gemini' },
  { title: 'Registry over openai', file: 'registry', provider: 'openai', hasOperation: true },
  {
    title: 'Registry chat over openai',
    file: 'registry',
    options: { method: 'streamChat' },
    provider: 'openai',
    hasOperation: true,
  },
  {
    title: 'Registry over anthropic',
    file: 'registry',
    options: { adapter: 'anthropic' },
    provider: 'anthropic',
    hasOperation: true,
  },
  {
    title: 'Registry over google',
    file: 'registry',
    options: { adapter: 'google' },
    provider: 'gcp.gemini',
    hasOperation: true,
  },
];
