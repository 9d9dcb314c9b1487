import type { CallRequest } from '../../core/call.ts';
import { ClientWitness } from '../../core/client-witness.ts';
import { signalOf } from '../../core/error-endings.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import type { Method } from '../../support/methods.ts';
import { activeContext, runIn } from '../../support/otel.ts';
import { bedrockConverse } from '../../wire/bedrock.ts';
import { count, fields, shortText } from '../../wire/json.ts';
import { serverOf } from '../../wire/providers.ts';
import type { Library, ModuleExports, PatchableClass } from '../library.ts';
import { reportError, runWatched, watchResult } from '../watch.ts';
import { hasMethods, ownerOf, wrapMethod, type Wrapper } from '../wrap.ts';
import { tapWhenOpened } from './client-stream.ts';

/** The aggregated client's methods, and all three forms of `send`, end up here. */
function patchClient({ prototype }: PatchableClass, exports: ModuleExports): boolean {
  if (!hasMethods(prototype, 'send') || !hasMethods(exports, 'ConverseCommand', 'ConverseStreamCommand')) return false;
  // A minifier changes the name, and a command from another copy of the package has another class.
  const isA = (command: unknown, className: string): boolean =>
    command instanceof (exports[className] as Method) || command?.constructor?.name === className;

  wrapMethod(prototype, 'send', (send, self, args) => {
    const streamed = isA(args[0], 'ConverseStreamCommand');
    const witness =
      streamed || isA(args[0], 'ConverseCommand')
        ? guarded('starting a call', () => witnessCall(self.config.requestHandler, streamed, args))
        : undefined;
    if (!witness) return send.apply(self, args);
    const callbackAt = args.findIndex((argument) => typeof argument === 'function');
    if (callbackAt !== -1) args[callbackAt] = watchCallback(args[callbackAt], witness);
    const sent = runWatched(witness, witness.context, () => send.apply(self, args));
    return callbackAt === -1 ? watchResult(witness, sent, (output, at) => outputCame(output, witness, at)) : sent;
  });
  return true;
}

function witnessCall(requestHandler: object, streamed: boolean, [command, options]: unknown[]): ClientWitness {
  const owner = ownerOf(requestHandler, 'handle');
  if (owner) wrapMethod(owner, 'handle', watchRequests);
  const { input } = fields(command);
  const request: CallRequest = {
    method: streamed ? 'converseStream' : 'converse',
    operationName: 'chat',
    provider: 'aws.bedrock',
    model: shortText(fields(input).modelId),
    wire: bedrockConverse,
    streamed,
    signal: signalOf(fields(options).abortSignal),
  };
  return new ClientWitness(requestHandler, request, input);
}

/** Each try passes the request handler, which is also the first to know the endpoint. */
const watchRequests: Wrapper = (handle, self, args) => {
  guarded('counting a request', () => {
    const witness = ClientWitness.of(self);
    const { protocol, hostname, port, path } = fields(args[0]);
    // Credentials may be fetched through the same handler.
    if (!witness || !/\/converse(-stream)?$/.test(String(path)) || !witness.countRequest()) return;
    witness.located(serverOf(`${protocol}//${hostname}:${count(port) ?? ''}`));
  });
  return handle.apply(self, args);
};

function watchCallback(callback: Method, witness: ClientWitness): Method {
  const callersContext = activeContext();
  return (...outcome) => {
    if (outcome.length > 1) guarded('reading a response', () => outputCame(outcome[1], witness, now()));
    else reportError(witness, outcome[0]);
    return runIn(callersContext, () => callback(...outcome));
  };
}

function outputCame(output: unknown, witness: ClientWitness, at: number): void {
  witness.identified(fields(fields(output).$metadata).requestId);
  const stream = fields(output).stream as AsyncIterable<unknown> | undefined;
  if (!stream) return witness.responded(output, at);
  witness.opened(stream, at);
  tapWhenOpened(stream, Symbol.asyncIterator, witness);
}

/** Node loads this build for `import` too. */
const FILES = ['dist-cjs/index.js'];

export const bedrock: Library = {
  packageName: '@aws-sdk/client-bedrock-runtime',
  tested: ['3.587.0', '3.1199.0'],
  entries: FILES,
  targets: [{ files: FILES, path: 'BedrockRuntimeClient', patch: patchClient }],
};
