/** The client's side of the Agent Client Protocol, version 1, for one process of an agent and at most one prompt. */
import { once } from 'node:events';
import {
  type AgentCapabilities,
  type ClientConnection,
  client,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type StopReason,
  type ToolCallUpdate,
} from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { messageOf } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { usageShape } from '../../protocol/intents.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { type Pipes, withinGrace } from '../commands/run-process.js';
import { optionTo, responseWith } from './permissions.js';
import { Turn } from './turn.js';
import { streamOver } from './wire.js';

const PROTOCOL_VERSION = 1;
const AUTH_REQUIRED = RequestError.authRequired().code;
const STRAY_CHARS = 1_000;

const STOPPED_BECAUSE: Record<Exclude<StopReason, 'end_turn'>, string> = {
  refusal: 'The model refused to go on',
  max_tokens: 'The model reached its limit of tokens',
  max_turn_requests: 'It reached its limit of requests for one turn',
  cancelled: 'It cancelled its own turn',
};

/** The SDK validates what an agent requests, but not its responses. */
const responses = {
  session: z.object({
    sessionId: z.string(),
    modes: z
      .object({ currentModeId: z.string(), availableModes: z.array(z.object({ id: z.string() })) })
      .optional()
      .catch(undefined),
  }),
  prompt: z.object({
    stopReason: z.string(),
    usage: z.object({ totalTokens: usageShape.tokens }).optional().catch(undefined),
  }),
};

export interface Task {
  readonly cwd: string;
  /** More folders that it is to use. */
  readonly folders: readonly string[];
  /** The conversation to continue, if the agent still can. */
  readonly sessionId?: string;
  /** The session mode to work in, if the agent has it. */
  readonly mode?: string;
  /** Counts the tokens used since a time, for an agent that does not report them all. It never rejects. */
  countTokens?(sessionId: string, sinceMs: number, turn: Turn): Promise<number | undefined>;
  /** Unset, the agent is only checked: that it speaks the protocol, opens a session and is logged in. */
  promptOf?(isContinued: boolean): string;
  /** Called for one request at a time. A rejection ends the turn as a failure. */
  permits(call: ToolCallUpdate): Promise<boolean>;
  log(text: string): void;
  readonly signal: AbortSignal;
}

export interface Fault {
  /** `gone` is for an agent that closed its output, and whose exit says more. */
  readonly kind: 'login' | 'gone' | 'other';
  readonly message: string;
}

export class Client {
  readonly turn: Turn;
  sessionId: string | undefined;
  isContinued = false;
  tokens: number | undefined;
  fault: Fault | undefined;
  /** The end of what it printed that was no message. */
  stray = '';
  /** Updates count only from the prompt on. Before it, they replay the conversation that is being loaded. */
  #isPrompted = false;
  #permissions: Promise<unknown> = Promise.resolve();
  readonly #stopping = new AbortController();
  readonly #stopped = once(this.#stopping.signal, 'abort');
  readonly #connection: ClientConnection;

  constructor(
    { stdin, stdout }: Pipes,
    private readonly task: Task,
  ) {
    this.turn = new Turn(task.log);
    const onStray = (line: string): void => {
      this.stray = `${this.stray}${knownSecrets().mask(line)}\n`.slice(-STRAY_CHARS);
    };
    this.#connection = client({ name: 'society-node' })
      .onNotification('session/update', ({ params }) => {
        if (this.#isPrompted && params.sessionId === this.sessionId) this.turn.take(params.update);
        if (this.turn.hasOverflowed) this.#stop(`Its answer is over the limit of ${formatBytes(LIMITS.contentBytes)}.`);
      })
      .onRequest('session/request_permission', ({ params }) => this.#answer(params))
      .connect(streamOver(stdin, stdout, onStray));
  }

  /** Never rejects: see `fault`. Once the task is aborted, the agent has a short while to stop and report its usage. */
  async run(): Promise<void> {
    const { signal, countTokens } = this.task;
    const startedAt = Date.now();
    const stop = (): void => this.#stop('It was stopped.');
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const work = this.#converse().catch((error: unknown) => {
      this.fault ??= this.#faultOf(error);
    });
    await Promise.race([work, this.#stopped]);
    signal.removeEventListener('abort', stop);
    if (this.#stopping.signal.aborted && this.#isPrompted) await withinGrace(work);
    this.#stopping.abort();
    this.turn.endLine();
    this.#connection.close();
    if (this.#isPrompted && this.sessionId)
      this.tokens = (await countTokens?.(this.sessionId, startedAt, this.turn)) ?? this.tokens;
  }

  #stop(message: string): void {
    if (this.#stopping.signal.aborted) return;
    this.fault ??= { kind: 'other', message };
    const { sessionId } = this;
    if (this.#isPrompted && sessionId) this.#connection.agent.notify('session/cancel', { sessionId }).catch(() => {});
    this.#stopping.abort();
  }

  async #converse(): Promise<void> {
    const { agent } = this.#connection;
    const { protocolVersion, agentCapabilities } = await agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      // Without notices, Codex puts its warnings into the answer. No files or terminals are offered, since they would be
      // outside the sandbox.
      clientCapabilities: { session: { notices: {} } },
    });
    if (protocolVersion !== PROTOCOL_VERSION)
      throw new Error(`It speaks version ${protocolVersion} of ACP, and only ${PROTOCOL_VERSION} is supported.`);
    const { sessionId, modes } = await this.#openSession(agentCapabilities ?? {});
    this.sessionId = sessionId;
    const { mode: modeId } = this.task;
    if (modeId && modes?.currentModeId !== modeId && modes?.availableModes.some(({ id }) => id === modeId))
      await agent.request('session/set_mode', { sessionId, modeId });
    this.#stopping.signal.throwIfAborted();
    if (this.task.promptOf) return this.#prompt(sessionId, this.task.promptOf(this.isContinued));
    // Claude Code opens a session with no login, and fails only at the prompt.
    const status = agentCapabilities?.auth?.status && (await agent.request('auth/status', {}).catch(() => undefined));
    if (status?.state === 'unauthenticated') throw RequestError.authRequired();
  }

  async #openSession({
    loadSession,
    sessionCapabilities,
  }: AgentCapabilities): Promise<z.infer<typeof responses.session>> {
    const { agent } = this.#connection;
    const { cwd, folders, sessionId } = this.task;
    const more = sessionCapabilities?.additionalDirectories && { additionalDirectories: [...folders] };
    const place = { cwd, mcpServers: [], ...more };
    if (sessionId !== undefined && loadSession) {
      try {
        const loaded = await agent.request('session/load', { ...place, sessionId });
        this.isContinued = true;
        return responses.session.parse({ ...loaded, sessionId });
      } catch (error) {
        this.turn.note('warning', `Starting a new conversation, since the last cannot be loaded: ${messageOf(error)}`);
      }
    }
    return responses.session.parse(await agent.request('session/new', place));
  }

  async #prompt(sessionId: string, text: string): Promise<void> {
    this.#isPrompted = true;
    const { stopReason, usage } = responses.prompt.parse(
      await this.#connection.agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
    );
    this.tokens = usage?.totalTokens;
    if (stopReason === 'end_turn') return;
    const [, cause = 'It stopped early'] = Object.entries(STOPPED_BECAUSE).find(([key]) => key === stopReason) ?? [];
    throw new Error(`${cause} (${stopReason}).`);
  }

  async #answer(request: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const call = this.turn.completed(request.toolCall);
    const decide = async (): Promise<string | undefined> => {
      if (this.#stopping.signal.aborted) return undefined;
      const allow = optionTo('allow', request);
      if (allow !== undefined && (await this.task.permits(call))) return allow;
      this.turn.note('denied', `${call.title ?? 'a tool'}${allow ? '' : ', which cannot be allowed just once'}`);
      return optionTo('reject', request);
    };
    const decided = this.#permissions.then(decide).catch((error: unknown) => {
      this.#stop(`It asked for a permission, and nobody could be asked: ${messageOf(error)}`);
      return undefined;
    });
    this.#permissions = decided;
    return responseWith(await Promise.race([decided, this.#stopped.then(() => undefined)]));
  }

  #faultOf(error: unknown): Fault {
    if (error instanceof z.ZodError) return { kind: 'other', message: 'It sent a response that is not valid ACP.' };
    if (!(error instanceof RequestError))
      return { kind: error === this.#connection.signal.reason ? 'gone' : 'other', message: messageOf(error) };
    const details = Object.keys(error.data ?? {}).length > 0 ? ` ${JSON.stringify(error.data)}` : '';
    return { kind: error.code === AUTH_REQUIRED ? 'login' : 'other', message: `${error.message}${details}` };
  }
}
