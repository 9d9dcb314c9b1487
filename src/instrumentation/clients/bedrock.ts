import type { Call, CallRequest } from '../../core/call.ts';
import { startCall } from '../../core/operation.ts';
import { reportError, runWatched, watchResult } from '../watch.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import { activeContext, runIn } from '../../support/otel.ts';
import { bedrockConverse } from '../../wire/bedrock.ts';
import { count, fields, name } from '../../wire/json.ts';
import { Exchange, serverOf, signalOf, tapWhenOpened } from './client-stream.ts';
import type { Library, ModuleExports, PatchableClass } from '../library.ts';
import { hasMethods, ownerOf, wrapMethod, type Method } from '../wrap.ts';

/** The aggregated client's methods, and all three forms of `send`, end up here. */
function patchClient({ prototype }: PatchableClass, exports: ModuleExports): boolean {
  if (!hasMethods(prototype, 'send') || !hasMethods(exports, 'ConverseCommand', 'ConverseStreamCommand')) return false;
  // A minifier changes the name, and a command from another copy of the package has another class.
  const isA = (command: unknown, className: string): boolean =>
    command instanceof (exports[className] as Method) || command?.constructor?.name === className;

  wrapMethod(
    prototype,
    'send',
    (send) =>
      function (...args) {
        const streamed = isA(args[0], 'ConverseStreamCommand');
        const exchange =
          streamed || isA(args[0], 'ConverseCommand')
            ? guarded('starting a call', () => startExchange(this.config.requestHandler, streamed, args))
            : undefined;
        if (!exchange) return send.apply(this, args);
        const { call, context } = exchange;
        const callbackAt = args.findIndex((argument) => typeof argument === 'function');
        if (callbackAt !== -1) args[callbackAt] = watchCallback(args[callbackAt], call);
        const sent = runWatched(call, context, () => send.apply(this, args));
        return callbackAt === -1 ? watchResult(call, sent, (output, at) => outputCame(output, call, at)) : sent;
      },
  );
  return true;
}

function startExchange(requestHandler: object, streamed: boolean, [command, options]: unknown[]): Exchange {
  const owner = ownerOf(requestHandler, 'handle');
  if (owner) wrapMethod(owner, 'handle', watchRequests);
  const { input } = fields(command);
  const request: CallRequest = {
    operationName: 'chat',
    provider: 'aws.bedrock',
    model: name(fields(input).modelId),
    wire: bedrockConverse,
    streamed,
    signal: signalOf(fields(options).abortSignal),
  };
  return new Exchange(startCall(streamed ? 'converseStream' : 'converse', request, input), requestHandler);
}

/** Each try passes the request handler, which is also the first to know the endpoint. */
function watchRequests(handle: Method): Method {
  return function (...args) {
    guarded('counting a request', () => {
      const exchange = Exchange.of(this);
      const { protocol, hostname, port, path } = fields(args[0]);
      // Credentials may be fetched through the same handler.
      if (!exchange || !/\/converse(-stream)?$/.test(String(path)) || !exchange.countRequest()) return;
      exchange.call.locate(serverOf(`${protocol}//${hostname}:${count(port) ?? ''}`));
    });
    return handle.apply(this, args);
  };
}

function watchCallback(callback: Method, call: Call): Method {
  const callersContext = activeContext();
  return (...outcome) => {
    if (outcome.length > 1) guarded('reading a response', () => outputCame(outcome[1], call, now()));
    else reportError(call, outcome[0]);
    return runIn(callersContext, () => callback(...outcome));
  };
}

function outputCame(output: unknown, call: Call, at: number): void {
  call.reading.identify(fields(fields(output).$metadata).requestId, undefined);
  const stream = fields(output).stream as AsyncIterable<unknown> | undefined;
  if (!stream) return call.responded(output, at);
  call.opened(at);
  tapWhenOpened(stream, Symbol.asyncIterator, call);
}

/** Node loads this build for `import` too. */
const FILES = ['dist-cjs/index.js'];

export const bedrock: Library = {
  packageName: '@aws-sdk/client-bedrock-runtime',
  tested: ['3.587.0', '3.1199.0'],
  entries: FILES,
  targets: [{ files: FILES, exportName: 'BedrockRuntimeClient', path: ['BedrockRuntimeClient'], patch: patchClient }],
};
