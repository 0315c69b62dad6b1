/** The public HTTP API, typed from the operations table. Only types come from `src`. */
import { createParser } from 'eventsource-parser';
import type { z } from 'zod';
import type { HTTP_OPERATIONS } from '../../src/api/route-table.js';
import type { WireError } from '../../src/api/wire.js';
import type { Operations } from '../../src/operations/table.js';
import { settledConnection } from './connection.js';

type Calls = Operations & typeof HTTP_OPERATIONS;
export type CallName = keyof Calls;
export type Input<Name extends CallName> = z.input<Calls[Name]['input']>;
export type Output<Name extends CallName> = z.output<Calls[Name]['output']>;

export interface CallOptions {
  signal?: AbortSignal;
  /** From the first message of the stream `sessions`. The steps taken in it are released when that stream ends. */
  session?: string;
  /** Sent in place of the connection's pass, while the page signs in or connects. */
  pass?: string;
}

export class ApiError extends Error {
  constructor(
    readonly code: WireError['code'] | 'signed_out',
    message: string,
  ) {
    super(message);
  }
}

export const noDaemon = (): ApiError => new ApiError('no_daemon', 'The daemon does not answer.');

/** Nothing is sent while the connection is down, since another program may have the port by now. */
async function currentPass(): Promise<string> {
  const connection = await settledConnection();
  if (connection.status === 'live') return connection.pass;
  throw connection.status === 'signed_out' ? new ApiError('signed_out', 'This page is signed out.') : noDaemon();
}

const failureOf =
  ({ signal }: CallOptions) =>
  (): Promise<never> =>
    Promise.reject(signal?.reason ?? noDaemon());

async function request(path: string, input: object | undefined, options: CallOptions): Promise<Response> {
  const { signal, session, pass = await currentPass() } = options;
  const response = await fetch(`/v1/${path}`, {
    method: input ? 'POST' : 'GET',
    body: input && JSON.stringify(input),
    headers: { authorization: `Bearer ${pass}`, ...(session && { 'society-session': session }) },
    signal,
  }).catch(failureOf(options));
  if (response.ok) return response;
  const { error }: { error: WireError } = await response.json().catch(failureOf(options));
  if (response.status === 401) throw new ApiError('signed_out', error.message);
  throw new ApiError(error.code, error.message);
}

export async function call<Name extends CallName>(
  name: Name,
  input: Input<Name>,
  options: CallOptions = {},
): Promise<Output<Name>> {
  return (await request(name, input, options)).json().catch(failureOf(options));
}

export const artifactResponse = (cid: string, signal?: AbortSignal): Promise<Response> =>
  request('downloadArtifact', { cid }, { signal });

/** Resolves when the daemon ends the stream. `EventSource` will not do, since it cannot send a header. */
export async function stream<Message>(
  path: 'events' | 'sessions',
  onMessage: (message: Message) => void,
  signal: AbortSignal,
  pass?: string,
): Promise<void> {
  const { body } = await request(path, path === 'events' ? undefined : { interactive: true }, { signal, pass });
  const parser = createParser({ onEvent: ({ data }) => onMessage(JSON.parse(data)) });
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
}
