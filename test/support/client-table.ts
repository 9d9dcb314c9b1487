const NO_SERVED_MODEL = { ids: 'Converse does not say which model served a call' };
const READS_ON = {
  drop: 'the library goes on waiting for a silent provider; vercel-ai.test.ts drops a flowing stream',
};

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
  {
    title: 'bedrock 3.587',
    file: 'bedrock',
    options: { module: 'bedrock-oldest' },
    provider: 'aws.bedrock',
    except: NO_SERVED_MODEL,
  },
  { title: 'bedrock 3.1199', file: 'bedrock', provider: 'aws.bedrock', http2: true, except: NO_SERVED_MODEL },
  {
    title: 'ai 7.0',
    file: 'vercel-ai',
    options: { module: 'ai-oldest' },
    provider: 'openai',
    hasOperation: true,
    except: READS_ON,
  },
  { title: 'ai 7.1', file: 'vercel-ai', provider: 'openai', hasOperation: true, except: READS_ON },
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
