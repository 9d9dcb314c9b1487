// Takes an OTLP message apart into its children and the rest, in protobuf and in JSON.
import { PbfReader, PbfWriter } from 'pbf';

/** The fields that can hold a message's children: their JSON names and protobuf numbers. A message uses one of them. */
export type ChildFields = Readonly<Record<string, number>>;

interface Opened<Message> {
  readonly children: readonly Message[];
  /** The same message, with other children. */
  withChildren(children: readonly Message[]): Message;
}

export interface Encoding<Message> {
  decode(body: Uint8Array): Message;
  encode(message: Message): Uint8Array;
  sizeOf(message: Message): number;
  open(message: Message, fields: ChildFields): Opened<Message>;
}

/** Children are copied as bytes, so nothing in them can change. */
export const PROTOBUF: Encoding<Uint8Array> = {
  decode: (body) => body,
  encode: (message) => message,
  sizeOf: (message) => message.length,
  open(message, fields) {
    const numbers = Object.values(fields);
    const reader = new PbfReader(message);
    const children: Uint8Array[] = [];
    const rest: Uint8Array[] = [];
    let childField = 0;
    for (let start = 0, field = reader.nextField(); field; start = reader.pos, field = reader.nextField()) {
      if (numbers.includes(field)) {
        childField = field;
        children.push(reader.readBytes());
      } else {
        reader.skip(reader.type);
        rest.push(message.subarray(start, reader.pos));
      }
    }
    return {
      children,
      withChildren(others) {
        const writer = new PbfWriter();
        for (const child of others) writer.writeBytesField(childField, child);
        return Buffer.concat([...rest, writer.finish()]);
      },
    };
  },
};

type JsonMessage = Readonly<Record<string, unknown>>;

export const JSON_TEXT: Encoding<JsonMessage> = {
  decode: (body) => JSON.parse(new TextDecoder().decode(body)),
  encode: (message) => new TextEncoder().encode(JSON.stringify(message)),
  sizeOf: (message) => Buffer.byteLength(JSON.stringify(message)),
  open(message, fields) {
    const name = Object.keys(fields).find((candidate) => message[candidate]) ?? '';
    const held = (message[name] ?? []) as JsonMessage | JsonMessage[];
    const isList = Array.isArray(held);
    return {
      children: isList ? held : [held],
      withChildren: (others) => ({ ...message, [name]: isList ? others : (others[0] ?? {}) }),
    };
  },
};
