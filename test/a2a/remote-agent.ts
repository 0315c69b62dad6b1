/** An A2A agent on loopback, built on the JavaScript SDK, that does what a test tells it. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { AgentCard, Artifact, formatSSEEvent, type Message, type Part, Role, Task, TaskState } from '@a2a-js/sdk';
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  ServerCallContext,
} from '@a2a-js/sdk/server';
import { onTestFinished } from 'vitest';
import { messageWith, textOf, textPart } from '../../src/a2a/parts.js';

type State = 'WORKING' | 'COMPLETED' | 'FAILED' | 'REJECTED' | 'CANCELED' | 'INPUT_REQUIRED' | 'AUTH_REQUIRED';
type Given = string | Part;

/** One message to the agent, and the ways to respond to it. */
export interface Turn {
  text: string;
  isAnswer: boolean;
  status(state: State, ...said: Given[]): void;
  artifact(id: string, parts: Given[], append?: boolean): void;
  /** Completes the task, with one more artifact. */
  deliver(...parts: Given[]): void;
  /** A message with no task. */
  reply(...parts: Given[]): void;
}

interface Options {
  streaming?: boolean;
  /** Fields that replace those of the card. */
  card?(url: string): object;
  /** Returns true if it has answered the request itself. */
  intercept?(request: IncomingMessage, response: ServerResponse, method?: string): unknown;
}

export async function serve(listener: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    listener(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, server };
}

const partsOf = (given: Given[]): Part[] => given.map((one) => (typeof one === 'string' ? textPart(one) : one));

export async function remoteAgent(act: (turn: Turn) => unknown, { streaming = true, card, intercept }: Options = {}) {
  const received: Message[] = [];
  const cancelled: string[] = [];
  const methods: string[] = [];
  const streams = new Set<ServerResponse>();

  const executor: AgentExecutor = {
    async execute({ userMessage, taskId, contextId, task }, bus) {
      received.push(userMessage);
      const ids = { taskId, contextId, metadata: undefined };
      let hasBegun = false;
      function begin(): void {
        const fresh = Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' } });
        if (!hasBegun) bus.publish(AgentEvent.task(task ?? fresh));
        hasBegun = true;
      }
      const turn: Turn = {
        text: textOf(userMessage.parts),
        isAnswer: task !== undefined,
        status(state, ...said) {
          begin();
          const message = said.length > 0 ? messageWith(Role.ROLE_AGENT, partsOf(said), ids) : undefined;
          const status = { state: TaskState[`TASK_STATE_${state}`], message, timestamp: new Date().toISOString() };
          bus.publish(AgentEvent.statusUpdate({ ...ids, status }));
        },
        artifact(artifactId, parts, append = false) {
          begin();
          const artifact = { ...Artifact.fromJSON({ artifactId }), parts: partsOf(parts) };
          bus.publish(AgentEvent.artifactUpdate({ ...ids, artifact, append, lastChunk: false }));
        },
        deliver(...parts) {
          turn.artifact('result', parts);
          turn.status('COMPLETED');
        },
        reply: (...parts) => bus.publish(AgentEvent.message(messageWith(Role.ROLE_AGENT, partsOf(parts)))),
      };
      await act(turn);
    },
    async cancelTask(taskId, bus) {
      cancelled.push(taskId);
      const status = { state: TaskState.TASK_STATE_CANCELED, message: undefined, timestamp: undefined };
      bus.publish(AgentEvent.statusUpdate({ taskId, contextId: '', status, metadata: undefined }));
    },
  };

  const served = await serve(async (request, response) => {
    const body = await text(request);
    const method = body === '' ? undefined : JSON.parse(body).method;
    if (method) methods.push(method);
    if (await intercept?.(request, response, method)) return;
    if (request.url === '/.well-known/agent-card.json') return void response.end(JSON.stringify(shown));
    if (request.url !== '/rpc') return void response.writeHead(404).end();
    const answer = await rpc.handle(body, new ServerCallContext({ requestedVersion: '1.0' }));
    if (!(Symbol.asyncIterator in answer)) return void response.end(JSON.stringify(answer));
    streams.add(response.writeHead(200, { 'Content-Type': 'text/event-stream' }));
    try {
      for await (const event of answer) response.write(formatSSEEvent(event));
    } catch (error) {
      response.write(formatSSEEvent({ jsonrpc: '2.0', error: JsonRpcTransportHandler.mapToJSONRPCError(error) }));
    }
    streams.delete(response.end());
  });
  const own = {
    name: 'Scripted',
    supportedInterfaces: [{ url: `${served.url}/rpc`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming },
    defaultInputModes: ['*/*'],
  };
  const shown = { ...own, ...card?.(served.url) };
  const rpc = new JsonRpcTransportHandler(
    new DefaultRequestHandler(AgentCard.fromJSON(own), new InMemoryTaskStore(), executor),
  );
  function breakStreams(): void {
    for (const stream of streams) stream.destroy();
  }
  return { ...served, received, cancelled, methods, breakStreams };
}
