/** The JSON-RPC binding: one request's body in, and one answer or a stream of them out. */
import { A2A_PROTOCOL_VERSION, StreamResponse } from '@a2a-js/sdk';
import {
  A2A_ERROR_CODE,
  A2AError,
  ContentTypeNotSupportedError,
  RequestMalformedError,
  toJsonRpcError,
  UnsupportedOperationError,
  VersionNotSupportedError,
} from '@a2a-js/sdk/errors';
import { z } from 'zod';
import { type ErrorCode, messageOf, SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { valuesIn } from '../json-values.js';
import { SERVER_LIMITS } from './limits.js';
import { type Events, type Methods, noPush } from './methods.js';
import { listSchema, sendSchema, taskRequestSchema } from './requests.js';

export const SEE_LOG = "The agent cannot do that now. Its operator's log says why.";
const TOO_MANY_VALUES = `A request is limited to ${SERVER_LIMITS.requestValues} JSON values. Send larger data as a file.`;
const CALLERS_FAULTS: readonly ErrorCode[] = ['invalid_input', 'too_large'];

const envelopeSchema = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.number(), z.null()]).default(null),
  method: z.string(),
  params: z.unknown().default({}),
});
type Id = z.output<typeof envelopeSchema>['id'];

type Method = (methods: Methods, params: unknown) => Promise<unknown> | Events;

const refusePush: Method = () => Promise.reject(noPush());

const METHODS = new Map<string, Method>(
  Object.entries<Method>({
    SendMessage: (methods, params) => methods.send(parseInput(sendSchema, params)),
    SendStreamingMessage: (methods, params) => methods.sendStreaming(parseInput(sendSchema, params)),
    SubscribeToTask: (methods, params) => methods.subscribe(parseInput(taskRequestSchema, params).id),
    GetTask(methods, params) {
      const { id, historyLength } = parseInput(taskRequestSchema, params);
      return methods.get(id, historyLength);
    },
    ListTasks: (methods, params) => methods.list(parseInput(listSchema, params)),
    CancelTask: (methods, params) => methods.cancel(parseInput(taskRequestSchema, params).id),
    GetExtendedAgentCard: () => Promise.reject(new UnsupportedOperationError('This agent has no extended card.')),
    CreateTaskPushNotificationConfig: refusePush,
    GetTaskPushNotificationConfig: refusePush,
    ListTaskPushNotificationConfigs: refusePush,
    DeleteTaskPushNotificationConfig: refusePush,
  }),
);

export interface RpcRequest {
  readonly body: Uint8Array;
  readonly contentType?: string;
  readonly version?: string;
  /** Is told of a fault that is not the caller's, whose words may name the node's paths and rooms. */
  report(message: string): void;
}

export const failure = (id: Id, code: number, message: string): object => ({
  jsonrpc: '2.0',
  id,
  error: { code, message },
});

function failureFor(id: Id, error: unknown, { report }: RpcRequest): object {
  const isCallers = error instanceof SocietyError && CALLERS_FAULTS.includes(error.code);
  const known = isCallers ? new RequestMalformedError(error.message) : error;
  if (known instanceof A2AError) return { jsonrpc: '2.0', id, error: toJsonRpcError(known) };
  report(messageOf(error));
  return failure(id, A2A_ERROR_CODE.INTERNAL_ERROR, SEE_LOG);
}

/** With no version, a request is of A2A 0.3, unless its method's name is one that only 1.0 has. */
function requireVersion(version: string | undefined, method: string): void {
  if (version ? version.split('.', 2).join('.') === A2A_PROTOCOL_VERSION : !method.includes('/')) return;
  throw new VersionNotSupportedError(`This agent speaks only A2A ${A2A_PROTOCOL_VERSION}.`);
}

/** A call that fails before its first event is answered as any other, and opens no stream. */
async function streamOf(id: Id, events: Events, request: RpcRequest): Promise<AsyncGenerator<object>> {
  const first = await events.next();
  return (async function* () {
    try {
      for (let next = first; !next.done; next = await events.next())
        yield { jsonrpc: '2.0', id, result: StreamResponse.toJSON({ payload: next.value }) };
    } catch (error) {
      yield failureFor(id, error, request);
    } finally {
      await events.return();
    }
  })();
}

export async function answer(methods: Methods, request: RpcRequest): Promise<object | AsyncGenerator<object>> {
  if (!/^application\/(a2a\+)?json\s*(;|$)/i.test(request.contentType ?? ''))
    return failureFor(null, new ContentTypeNotSupportedError('Send "Content-Type: application/json".'), request);
  let json: unknown;
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(request.body);
    if (valuesIn(text) > SERVER_LIMITS.requestValues)
      return failure(null, A2A_ERROR_CODE.INVALID_REQUEST, TOO_MANY_VALUES);
    json = JSON.parse(text);
  } catch {
    return failure(null, A2A_ERROR_CODE.PARSE_ERROR, "The request's body is not JSON in UTF-8.");
  }
  const { data } = envelopeSchema.safeParse(json);
  if (!data) return failure(null, A2A_ERROR_CODE.INVALID_REQUEST, 'Send one JSON-RPC 2.0 request.');
  const { id, params } = data;
  try {
    requireVersion(request.version, data.method);
    const method = METHODS.get(data.method);
    if (!method) return failure(id, A2A_ERROR_CODE.METHOD_NOT_FOUND, 'A2A 1.0 has no such method.');
    const outcome = method(methods, params);
    return outcome instanceof Promise
      ? { jsonrpc: '2.0', id, result: await outcome }
      : await streamOf(id, outcome, request);
  } catch (error) {
    return failureFor(id, error, request);
  }
}
