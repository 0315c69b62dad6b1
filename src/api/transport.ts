/** Requests to one run of a daemon. On `node:http`, because `fetch` gives up on an answer that takes over five minutes. */
import { Agent, type IncomingMessage, request } from 'node:http';
import { pipeline, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { messageOf, SocietyError } from '../errors.js';
import type { FileBody } from './file-wire.js';
import { type Endpoint, isAlive } from './home-files.js';
import { Watchdog, type Watcher } from './watchdog.js';
import {
  bodyTooLarge,
  fromWireError,
  MAX_BODY_BYTES,
  SESSION_HEADER,
  type SessionMessage,
  type WireError,
} from './wire.js';

const OUTCOME_UNKNOWN = 'The call got no answer. If it changes something, check whether it did before you repeat it.';
const CUT_SHORT = 'The file was cut short, because a part of it could not be read or the daemon has gone.';

/** Where a daemon listens. Its process is unknown to a client that was given only a URL. */
export type Address = Pick<Endpoint, 'url'> & Partial<Endpoint>;

export const hasEnded = ({ pid }: Address): boolean => pid !== undefined && !isAlive(pid);

export interface OpenStream<Message> {
  /** Every stream starts with a greeting. */
  readonly first: Message;
  /** Resolves when the stream is over, for whatever reason. */
  readonly ended: Promise<void>;
  /** Whether the stream keeps this process running. */
  keepAlive(shouldKeep: boolean): void;
  close(): void;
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

export const clientClosed = (): SocietyError =>
  new SocietyError('closed', 'This client is closed. Call connect() again.');

export const callAborted = ({ reason }: AbortSignal): SocietyError =>
  new SocietyError('aborted', 'The call was aborted.', { cause: reason });

export class Transport {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #watchdog: Watchdog;
  #session: string | undefined;
  #closedBy: SocietyError | undefined;

  constructor(
    readonly endpoint: Address,
    private readonly unreachable: () => SocietyError,
  ) {
    this.#watchdog = new Watchdog(endpoint.pid, async (signal) => text(await this.#send('health', undefined, signal)));
  }

  watch(watcher: Watcher): () => void {
    return this.#watchdog.watch(watcher);
  }

  /** Rejects if the daemon goes or falls silent. */
  post<Output>(path: string, input: unknown, signal?: AbortSignal): Promise<Output> {
    return this.#watched(OUTCOME_UNKNOWN, signal, (ending) => this.postPatiently(path, input, ending));
  }

  /**
   * Keeps waiting while the daemon is silent. The answer is not validated, since it comes from the user's own daemon.
   */
  async postPatiently<Output>(path: string, input: unknown, signal?: AbortSignal): Promise<Output> {
    try {
      return JSON.parse(await text(await this.#send(`v1/${path}`, encode(input), signal)));
    } catch (error) {
      throw this.#explain(error, signal, OUTCOME_UNKNOWN);
    }
  }

  /** For the routes outside `/v1`. */
  get(path: string): Promise<unknown> {
    return this.#watched('', undefined, async (ending) => {
      try {
        return JSON.parse(await text(await this.#send(path, undefined, ending)));
      } catch (error) {
        throw this.#explain(error);
      }
    });
  }

  /** A request that is a file. A failure to read that file is thrown as it is. */
  upload<Output>(path: string, file: FileBody, signal?: AbortSignal): Promise<Output> {
    return this.#watched('', signal, async (ending) => {
      try {
        return JSON.parse(await text(await this.#send(`v1/${path}`, file, ending)));
      } catch (error) {
        throw this.#explain(error, signal);
      }
    });
  }

  /** An answer that is a file. It fails if the daemon goes or falls silent. */
  async *download(path: string, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
    yield* (await this.open(path, {}, signal)).body;
  }

  /** The same with its headers. Ending the body early hangs up. */
  async open(
    path: string,
    input: unknown,
    signal?: AbortSignal,
  ): Promise<{ headers: IncomingMessage['headers']; body: AsyncIterableIterator<Uint8Array> }> {
    const response = await this.#watched('', signal, (ending) =>
      this.#send(`v1/${path}`, encode(input), ending).catch((error) => Promise.reject(this.#explain(error, signal))),
    );
    const chunks = response[Symbol.asyncIterator]();
    const body: AsyncIterableIterator<Uint8Array> = {
      [Symbol.asyncIterator]: () => body,
      next: () =>
        this.#watched('', signal, (ending) => {
          ending.addEventListener('abort', () => response.destroy());
          return chunks.next().catch((error) => Promise.reject(this.#explain(error, signal, CUT_SHORT)));
        }),
      async return() {
        response.destroy();
        return { done: true, value: undefined };
      },
    };
    return { headers: response.headers, body };
  }

  /** A GET, unless there is an `input`. `onMessage` is called with every message after the first. */
  stream<First, Message>(
    path: string,
    input: unknown,
    onMessage?: (message: Message) => void,
  ): Promise<OpenStream<First>> {
    return this.#watched('', undefined, async (signal) => {
      const body = input === undefined ? undefined : encode(input);
      const response = await this.#send(`v1/${path}`, body, signal).catch((error: unknown) => {
        throw this.#explain(error, signal);
      });
      const { socket } = response;
      const ended = new Promise<void>((resolve) => response.once('close', resolve));
      const first = await new Promise<First>((resolve, reject) => {
        let isFirst = true;
        const parser = createParser({
          onEvent({ data }) {
            (isFirst ? resolve : onMessage)?.(JSON.parse(data));
            isFirst = false;
          },
        });
        response.setEncoding('utf8').on('data', (chunk: string) => {
          this.#watchdog.noteActivity();
          parser.feed(chunk);
        });
        void ended.then(() => reject(this.#explain(undefined)));
      });
      return {
        first,
        ended,
        keepAlive: (shouldKeep) => void (shouldKeep ? socket.ref() : socket.unref()),
        close: () => void response.destroy(),
      };
    });
  }

  /** Steps taken from now on are this client's alone, and are released when it goes. */
  async openSession(): Promise<OpenStream<SessionMessage>> {
    const stream = await this.stream<SessionMessage, never>('sessions', {});
    this.#session = stream.first.session;
    return stream;
  }

  /** Releases the session's steps without counting lost leases, as just closing the connection would. */
  async endSession(): Promise<void> {
    await this.post(`sessions/${this.#session}/end`, {});
  }

  /** Requests that are under way reject with `reason`. */
  close(reason = clientClosed()): void {
    this.#closedBy ??= reason;
    this.#agent.destroy();
  }

  async #watched<Output>(
    note: string,
    signal: AbortSignal | undefined,
    task: (ending: AbortSignal) => Promise<Output>,
  ): Promise<Output> {
    const ending = new AbortController();
    const abort = (): void => ending.abort(signal?.reason);
    let silence: SocietyError | undefined;
    const unwatch = this.watch((error) => {
      silence ??= error;
      ending.abort();
    });
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    try {
      return await task(ending.signal);
    } catch (error) {
      throw silence ? new SocietyError(silence.code, `${note} ${silence.message}`.trim()) : error;
    } finally {
      unwatch();
      signal?.removeEventListener('abort', abort);
    }
  }

  async #send(path: string, body: Buffer | FileBody | undefined, signal?: AbortSignal): Promise<IncomingMessage> {
    const { url, token } = this.endpoint;
    if (this.#closedBy) throw this.#closedBy;
    // Whoever has the port of a daemon that has ended must not be sent the token.
    if (hasEnded(this.endpoint)) throw this.unreachable();
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      'content-type': 'application/json',
      ...(body && 'headers' in body && body.headers),
      ...(this.#session && { [SESSION_HEADER]: this.#session }),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method: body ? 'POST' : 'GET', agent: this.#agent, headers, signal };
      const sending = request(`${url}/${path}`, options, resolve).on('error', (error: NodeJS.ErrnoException) =>
        reject(error.code === 'ECONNREFUSED' ? this.unreachable() : error),
      );
      if (body && 'headers' in body) {
        const file = Readable.from(body.body, { objectMode: false }).on('error', reject);
        // A refusal can come before all of the file has been sent.
        sending.on('response', (answer) => answer.on('close', () => sending.writableEnded || sending.destroy()));
        pipeline(file, sending, () => {});
      } else sending.end(body);
    });
    this.#watchdog.noteActivity();
    if (response.statusCode === 200) return response;
    const { error }: { error: WireError } = JSON.parse(await text(response));
    throw fromWireError(error);
  }

  #explain(error: unknown, signal?: AbortSignal, note = ''): SocietyError {
    if (error instanceof SocietyError) return error;
    if (signal?.aborted) return callAborted(signal);
    if (this.#closedBy) return this.#closedBy;
    const { code, message } = this.unreachable();
    return new SocietyError(code, `${note} ${message}`.trim(), { cause: error });
  }
}
