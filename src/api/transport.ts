/** Requests to a daemon. On `node:http`, because `fetch` gives up on an answer that takes over five minutes. */
import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { messageOf, SocietyError } from '../errors.js';
import type { Endpoint } from './home-files.js';
import {
  bodyTooLarge,
  fromWireError,
  MAX_BODY_BYTES,
  SESSION_HEADER,
  type SessionMessage,
  type WireError,
} from './wire.js';

export interface OpenStream {
  /** Resolves when the stream is over, for whatever reason. */
  readonly ended: Promise<void>;
  /** Whether the stream keeps this process running. */
  keepAlive(shouldKeep: boolean): void;
}

function encode(input: unknown): Buffer {
  let body: Buffer;
  try {
    body = Buffer.from(JSON.stringify(input));
  } catch (error) {
    if (error instanceof RangeError) throw bodyTooLarge();
    throw new SocietyError('invalid_input', `Only plain JSON data can be sent to a daemon: ${messageOf(error)}`);
  }
  if (body.length > MAX_BODY_BYTES) throw bodyTooLarge();
  return body;
}

export class Transport {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #endpoint: Endpoint;
  readonly #unreachable: () => SocietyError;
  #session: string | undefined;
  #isClosed = false;

  constructor(endpoint: Endpoint, unreachable: () => SocietyError) {
    this.#endpoint = endpoint;
    this.#unreachable = unreachable;
  }

  /** The answer is taken on trust: it comes from the user's own daemon. */
  async post<Output>(path: string, input: unknown, signal?: AbortSignal): Promise<Output> {
    try {
      return JSON.parse(await text(await this.#send(path, encode(input), signal)));
    } catch (error) {
      throw this.#explain(error, signal);
    }
  }

  /** A GET, unless there is an `input`. */
  async stream<Message>(path: string, input: unknown, hear: (message: Message) => void): Promise<OpenStream> {
    const response = await this.#send(path, input === undefined ? undefined : encode(input)).catch((error: unknown) => {
      throw this.#explain(error);
    });
    if (response.headers['content-type'] !== 'text/event-stream') {
      response.destroy();
      throw this.#unreachable();
    }
    const { socket } = response;
    const parser = createParser({ onEvent: ({ data }) => hear(JSON.parse(data)) });
    response.setEncoding('utf8').on('data', (chunk: string) => parser.feed(chunk));
    return {
      ended: new Promise((resolve) => response.once('close', resolve)),
      keepAlive: (shouldKeep) => void (shouldKeep ? socket.ref() : socket.unref()),
    };
  }

  /** Steps taken from now on are this client's alone, and are released when it goes. */
  async openSession(): Promise<OpenStream> {
    let onOpen = (): void => {};
    const opened = new Promise<void>((resolve) => {
      onOpen = resolve;
    });
    const stream = await this.stream<SessionMessage>('sessions', {}, ({ session }) => {
      this.#session = session;
      onOpen();
    });
    await Promise.race([opened, stream.ended]);
    if (this.#session === undefined) throw this.#unreachable();
    return stream;
  }

  close(): void {
    this.#isClosed = true;
    this.#agent.destroy();
  }

  async #send(path: string, body: Buffer | undefined, signal?: AbortSignal): Promise<IncomingMessage> {
    if (this.#isClosed) throw this.#explain(undefined);
    const { url, token } = this.#endpoint;
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      ...(this.#session && { [SESSION_HEADER]: this.#session }),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(`${url}/v1/${path}`, { method: body ? 'POST' : 'GET', agent: this.#agent, headers, signal }, resolve)
        .on('error', reject)
        .end(body);
    });
    if (response.statusCode === 200) return response;
    const { error }: { error: WireError } = JSON.parse(await text(response));
    throw fromWireError(error);
  }

  #explain(error: unknown, signal?: AbortSignal): SocietyError {
    if (error instanceof SocietyError) return error;
    if (signal?.aborted) return new SocietyError('aborted', 'The call was aborted.', { cause: signal.reason });
    if (this.#isClosed) return new SocietyError('closed', 'This client is closed. Call connect() again.');
    return this.#unreachable();
  }
}
