// The clients that no patch sees, and the ways of calling a model that nothing sees.
import { isOlder } from '../../support/versions.ts';
import { noted, passed, warning, type Finding } from './finding.ts';
import type { InstalledPackage } from './installed.ts';

const MEASURED_AT_THE_SOCKET = [
  'groq-sdk',
  '@mistralai/mistralai',
  'ollama',
  'cohere-ai',
  '@openrouter/sdk',
  'together-ai',
  '@cerebras/cerebras_cloud_sdk',
  '@google/generative-ai',
  '@google-cloud/vertexai',
];
const NOT_MEASURED: Readonly<Record<string, string>> = {
  '@openai/agents-realtime': 'WebSockets or WebRTC',
  '@openai/realtime-api-beta': 'WebSockets',
  '@google-cloud/aiplatform': 'gRPC',
  '@google-ai/generativelanguage': 'gRPC',
};
/** Node publishes HTTP/2 streams from these versions on. */
const HTTP2_CHANNELS_SINCE: Readonly<Record<string, string>> = { 20: '21', 22: '22.17.0', 24: '24.1.0' };

export function checkSocketClients(installed: readonly InstalledPackage[]): Finding[] {
  return installed.flatMap(({ name, version, location }) => {
    const title = `${name} ${version} (${location})`;
    if (MEASURED_AT_THE_SOCKET.includes(name)) return passed(`${title} is measured at the socket.`);
    if (!Object.hasOwn(NOT_MEASURED, name)) return [];
    return warning(
      `${title} uses ${NOT_MEASURED[name]}, so it is not measured.`,
      'Pass its streams to observeStream().',
    );
  });
}

export function describeSocketLimits(installed: readonly InstalledPackage[]): Finding[] {
  const { node } = process.versions;
  const usesHttp2 = installed.some(({ name }) => name === '@aws-sdk/client-bedrock-runtime');
  const findings = [
    noted('Any other LLM request through fetch, undici or node:http is measured at the socket, in a bundle too.'),
    noted("Calls over WebSockets, such as OpenAI's Realtime API and Gemini Live, are not measured."),
  ];
  if (!usesHttp2 || !isOlder(node, HTTP2_CHANNELS_SINCE[node.split('.')[0]!] ?? '0')) return findings;
  const text = `Node ${node} does not show HTTP/2 requests, so Bedrock's InvokeModel and a bundled Bedrock client are not measured.`;
  return [...findings, warning(text, 'Use Node 24.1 or later, or Node 22 from 22.17.')];
}
