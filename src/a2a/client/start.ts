/** A remote A2A agent as a worker and reviewer. Each attempt has a task of its own, which ends when the attempt does. */

import { randomUUID } from 'node:crypto';
import { TaskState } from '@a2a-js/sdk';
import { raceSignal } from 'race-signal';
import { withOutputs } from '../../agents/commands/output-folder.js';
import { SocietyError } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { WorkContext, WorkHandler } from '../../operations/engine.js';
import type { HeldStep } from '../../operations/shapes.js';
import { isMaskable } from '../../secrets/secrets.js';
import { A2A_TOKEN_VARIABLE } from '../../secrets/variables.js';
import { textPart } from '../parts.js';
import { findEndpoint } from './card.js';
import { isFault } from './faults.js';
import { OpenTasks } from './open-tasks.js';
import { Origins } from './origins.js';
import { RemoteTask, type Reply } from './remote-task.js';
import { failureIn, filesIn, outcomeIn, questionIn } from './reply.js';
import { ReturnedFiles } from './returned-files.js';
import { stepParts } from './step-parts.js';
import { Transport } from './transport.js';

const CHECK_TIMEOUT_MS = 15_000;
/** How long a daemon that stops waits for its tasks to be cancelled. */
const STOP_WAIT_MS = 3_000;
const SCHEME = /^(Bearer|Basic) +/i;

export interface RemoteAgentChoice {
  url: URL;
  /** The origins besides its own from which its files are fetched. */
  fileOrigins: readonly string[];
}

export interface RemoteAgent {
  handler: WorkHandler;
  /** Call it once the daemon holds its home, and before any step. It cancels the tasks that a killed daemon left. */
  begin(): void;
  /** Call it after the handler's attempts have been aborted. */
  close(): Promise<void>;
}

interface Surroundings {
  /** For the records of open tasks. */
  folder: string;
  files(): Files;
  warn(message: string): void;
}

function takeToken(): string | undefined {
  const token = process.env[A2A_TOKEN_VARIABLE]?.trim();
  if (!token) return undefined;
  const secret = token.replace(SCHEME, '');
  if (!/^[ -~]+$/.test(token))
    throw new SocietyError('invalid_input', `${A2A_TOKEN_VARIABLE} must be one line of printable ASCII.`);
  if (!isMaskable(secret))
    throw new SocietyError(
      'invalid_input',
      `${A2A_TOKEN_VARIABLE} is too short or too common to be masked. Use a longer one.`,
    );
  knownSecrets().add(secret);
  return token;
}

function credentialsOf(token: string | undefined, keyHeader?: string): Record<string, string> {
  if (token === undefined) return {};
  return keyHeader ? { [keyHeader]: token } : { Authorization: SCHEME.test(token) ? token : `Bearer ${token}` };
}

async function connect({ url, fileOrigins }: RemoteAgentChoice): Promise<{ transport: Transport; forFiles: Origins }> {
  const token = takeToken();
  const signal = AbortSignal.timeout(CHECK_TIMEOUT_MS);
  try {
    const endpoint = await findEndpoint(new Origins(url, credentialsOf(token)), signal);
    const credentials = credentialsOf(token, endpoint.keyHeader);
    const transport = new Transport(new Origins(url, credentials), endpoint);
    // Asking for a task that does not exist starts no work, and shows whether the endpoint and the token are right.
    await transport.get(randomUUID(), 0, signal).catch((error: unknown) => {
      if (!isFault(error, 'refused')) throw error;
    });
    return { transport, forFiles: new Origins(url, credentials, fileOrigins) };
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new SocietyError('timeout', `The A2A agent at ${url.origin} gave no answer in ${CHECK_TIMEOUT_MS / 1000} s.`);
  }
}

export async function startRemoteAgent(choice: RemoteAgentChoice, around: Surroundings): Promise<RemoteAgent> {
  const { transport, forFiles } = await connect(choice);
  const stopping = new AbortController();
  const open = new OpenTasks(around.folder, transport, stopping.signal, around.warn);
  const cancelling = new Set<Promise<void>>();
  const inBackground = (work: Promise<void>): void => {
    cancelling.add(work);
    void work.finally(() => cancelling.delete(work));
  };

  async function converse(step: HeldStep, { signal, log, ask }: WorkContext): Promise<Reply> {
    const parts = await stepParts(step, { ...transport.endpoint, files: around.files() }, signal);
    signal.throwIfAborted();
    const task = new RemoteTask(transport, open, log);
    try {
      const { chain_id, step_id, kind, attempt, idempotency_key } = step;
      const metadata = { society: { chain_id, step_id, kind, attempt, idempotency_key } };
      let reply = await raceSignal(task.start(parts, metadata), signal);
      while (reply.state === TaskState.TASK_STATE_INPUT_REQUIRED) {
        const { question, choices } = questionIn(reply);
        const answer = await ask(question, { choices });
        reply = await raceSignal(task.answer([textPart(answer)]), signal);
      }
      return reply;
    } finally {
      inBackground(task.close(stopping.signal));
    }
  }

  return {
    // A fault is thrown, and never returned as a failure, which from a check would send sound work back.
    async handler(step, context) {
      const reply = await converse(step, context);
      const failure = failureIn(reply);
      if (failure) throw new Error(failure);
      const outcome = outcomeIn(reply, step);
      if (typeof outcome !== 'string' && 'decision' in outcome) return outcome;
      const returned = new ReturnedFiles(forFiles, around.files(), context.signal);
      return withOutputs(outcome, await returned.attachAll(filesIn(reply), step));
    },
    begin: () => inBackground(open.cancelLeftovers()),
    async close() {
      const giveUp = (): void => stopping.abort(new Error('The daemon stopped before it answered.'));
      const timer = setTimeout(giveUp, STOP_WAIT_MS);
      await Promise.all(cancelling);
      clearTimeout(timer);
      giveUp();
    },
  };
}
