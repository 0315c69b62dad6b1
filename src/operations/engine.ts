import { z } from 'zod';
import type { Files } from '../files/streams.js';
import { safeParse } from '../protocol/codec.js';
import { type Usage, usageShape } from '../protocol/intents.js';
import { LIMITS } from '../protocol/limits.js';
import type { SocietyEvent } from './events.js';
import type { HeldStep, StepResult, Verdict } from './shapes.js';
import type { OperationName, OutputOf } from './table.js';

export interface CallOptions {
  /** Stops the waiting, and rejects with `aborted`. What the call has already done stays done. */
  signal?: AbortSignal;
}

export interface WorkContext {
  /** Aborted once the attempt can no longer count: it timed out, its step moved on, or its chain or worker stopped. */
  signal: AbortSignal;
  /**
   * In a plan with a `workspace`: the attempt's git worktree. It holds its own `.git`, and has the same path on every
   * attempt at this step on this node.
   */
  cwd?: string;
  /** With `cwd`: the folders outside it that git must be able to read, for a handler that has a sandbox. */
  readable?: readonly string[];
  /** With `cwd`: the operator's own clone, which a sandbox must keep the handler from writing. */
  unwritable?: readonly string[];
  /**
   * Adds `text`, as it is, to the attempt's live output and transcript. Secrets are masked. It never throws or waits,
   * and does nothing once the attempt has ended.
   */
  log(text: string): void;
  /**
   * Resolves once an approver has signed for this action with these details, and at once if the action is not gated.
   * Rejects with `denied`, in which case the step is skipped.
   */
  requestApproval(action: string, details?: unknown): Promise<{ approved: true; by?: string }>;
  /**
   * Resolves to the answer that an approver signs, which is one of `choices` if there are any. A later attempt that asks
   * the same gets the same answer. The wait uses no slot and none of the step's timeout.
   */
  ask(question: string, options?: { choices?: readonly string[] }): Promise<string>;
}

/** The `log` that a node gives. With `skip`, a daemon passes on how many bytes a remote handler has left out. */
export type NodeLog = WorkContext['log'] & { skip?(bytes: number): void };

/** A string is a completed memo. A throw is a failed attempt, and so is anything but a verdict on a review step. */
export type WorkOutcome = StepResult | Verdict | string;
export type WorkHandler = (step: HeldStep, context: WorkContext) => WorkOutcome | Promise<WorkOutcome>;

/** The usage in a handler's answer counts even if the rest of it is invalid, and so does that on an error that it throws. */
export const usageIn = (answer: unknown): Usage => safeParse(z.object(usageShape), answer).data ?? {};

export const workOptionsSchema = z.strictObject({ concurrency: z.int().min(1).max(LIMITS.concurrency).default(1) });
export type WorkOptions = z.input<typeof workOptionsSchema>;

export interface Worker {
  /** Takes no more steps, aborts the running handlers and releases their steps. */
  stop(): Promise<void>;
}

export interface EngineWorker extends Worker {
  /** `lost` says that the handlers crashed, so each running step counts a lost lease. */
  stop(cause?: 'lost'): Promise<void>;
}

export interface EngineWorkOptions extends z.output<typeof workOptionsSchema> {
  /**
   * Makes the handler that of these named commands, for a node in this process. It gets the steps that `run` them, and no
   * others. It runs in the slots of the node's other handlers, and in its own when there are none.
   */
  commands?: readonly string[];
}

/** The backend of a client: a node in this process, or a daemon over HTTP. */
export interface Engine {
  readonly did: string;
  readonly addresses: string[];
  readonly files: Files;
  /** Validates `input` against the operations table. Rejects only with `SocietyError`. */
  call<Name extends OperationName>(name: Name, input: unknown, options?: CallOptions): Promise<OutputOf<Name>>;
  work(handler: WorkHandler, options: EngineWorkOptions): EngineWorker;
  /**
   * Calls `listener` with every event from now on. Calls `onEnd` when there will be no more, with an error unless the
   * engine was closed. Returns a function that unsubscribes.
   */
  subscribe(listener: (event: SocietyEvent) => void, onEnd?: (error?: Error) => void): () => void;
  close(): Promise<void>;
}
