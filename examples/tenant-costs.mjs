// Per-tenant cost accounting. Run: node examples/tenant-costs.mjs
import 'streamscope/instrument';
import { drain, LlmCompletionEvent, observe, withInvocation } from 'streamscope';
import { startProvider } from './provider.mjs';

const spent = new Map();
function charge(event) {
  if (!(event instanceof LlmCompletionEvent) || !event.cost) return;
  const { tenant } = event.caller_invocation_metadata;
  spent.set(tenant, (spent.get(tenant) ?? 0) + event.cost.usd);
}
observe(charge, { includeMetadata: true });

// Imported late, so that it is patched with no preload.
const { OpenAI } = await import('openai');
const provider = await startProvider();
const openai = new OpenAI({ baseURL: provider.url, apiKey: 'none' });
const ask = () => openai.chat.completions.create({ model: 'gpt-4o-mini', messages: [{ role: 'user', content: 'Hi' }] });
await Promise.all(['acme', 'globex', 'acme'].map((tenant) => withInvocation({ metadata: { tenant } }, ask)));

await drain();
for (const [tenant, usd] of spent) console.log(`${tenant}: $${usd.toFixed(6)}`);
provider.close();
