import { EventEmitter, on } from 'node:events';
import type { z } from 'zod';
import { SocietyError } from '../errors.js';
import { attachAll, attachingFiles, hasLocalFiles, type SavedArtifact, saveArtifact } from './attach.js';
import {
  type CallOptions,
  type Engine,
  type Worker,
  type WorkHandler,
  type WorkOptions,
  workOptionsSchema,
} from './engine.js';
import { type EventOf, eventSchema, type SocietyEvent } from './events.js';
import { type FollowOptions, followStep } from './follow-step.js';
import type { StepOutput } from './output.js';
import { parseInput } from './parse.js';
import type { StepResult } from './shapes.js';
import { OPERATIONS, type OperationName, type Operations, type OutputOf } from './table.js';

/** A method's parameters: the operation's positional fields in order, then one object with the rest. */
type Parameters<Input, Args> = Args extends readonly [infer First extends keyof Input, ...infer Rest]
  ? undefined extends Input[First]
    ? [Input[First]?, ...Partial<Parameters<Omit<Input, First>, Rest>>]
    : [Input[First], ...Parameters<Omit<Input, First>, Rest>]
  : Input extends Record<string, never>
    ? [options?: CallOptions]
    : Partial<Input> extends Input
      ? [options?: Input & CallOptions]
      : [options: Input & CallOptions];

type Methods = {
  [Name in keyof Operations]: (
    ...args: Parameters<z.input<Operations[Name]['input']>, Operations[Name]['args']>
  ) => Promise<OutputOf<Name>>;
};

type Submission = StepResult & CallOptions & { chain_id?: string };

export interface SocietyClient extends Omit<Methods, 'submitStep'> {
  readonly did: string;
  /** Multiaddrs that another node can dial as they are. */
  readonly addresses: string[];
  /** Delivers the result of a held step, or reports that it failed. This process reads any artifact's `path`. */
  submitStep(step_id: string, result?: Submission): Promise<OutputOf<'submitStep'>>;
  /** Writes an artifact to `path`, a folder as a folder, after fetching it from the room if this node lacks it. */
  saveArtifact(cid: string, path: string, options?: CallOptions): Promise<SavedArtifact>;
  /**
   * What a step writes, attempt after attempt, starting with what was already written. It ends when the step does, or
   * when `signal` aborts.
   */
  followStep(step_id: string, options?: FollowOptions): AsyncIterableIterator<StepOutput>;
  /** Takes steps as they become ready and runs `handler` on each. */
  work(handler: WorkHandler, options?: WorkOptions): Worker;
  /** Returns a function that removes the listener. */
  on<Type extends SocietyEvent['type']>(type: Type, listener: (event: EventOf<Type>) => void): () => void;
  /**
   * Every event from this call on. It ends when `signal` aborts or the client closes. Through `connect()`, a `connection`
   * event marks a gap, and it throws if the daemon stays away.
   */
  events(options?: CallOptions): AsyncIterableIterator<SocietyEvent>;
  /** Releases held steps, and leaves no handle open. */
  close(): Promise<void>;
}

const EVENT_TYPES: string[] = eventSchema.options.map(({ shape }) => shape.type.value);

/** Gives a call's input with the plan files that it names read, or nothing if it names none. */
type ReadPlans = (name: OperationName, input: Record<string, unknown>) => Promise<Record<string, unknown>> | undefined;

async function invoke(engine: Engine, name: OperationName, values: unknown[], readPlans?: ReadPlans): Promise<unknown> {
  const args: readonly string[] = OPERATIONS[name].args;
  const last = values[args.length] ?? {};
  if (typeof last !== 'object' || Array.isArray(last)) {
    throw new SocietyError(
      'invalid_input',
      `Call it as ${name}(${[...args, '{…}'].join(', ')}), with the fields in an object.`,
    );
  }
  const { signal, ...fields }: CallOptions = last;
  const positional = args.map((field, at) => [field, values[at]]).filter(([, value]) => value !== undefined);
  let input = { ...fields, ...Object.fromEntries(positional) };
  if (name === 'submitStep' && hasLocalFiles(input)) input = await attachAll(engine.files, input, signal);
  const reading = readPlans?.(name, input);
  if (reading) input = await reading;
  return engine.call(name, OPERATIONS[name].atCaller?.(input) ?? input, { signal });
}

function eventsOf(engine: Engine, signal: AbortSignal | undefined): AsyncIterableIterator<SocietyEvent> {
  // Subscribed here and not in the generator, which would miss whatever happens before its first `next`.
  const emitter = new EventEmitter();
  const queue = on(emitter, 'event', { close: ['end'] });
  let failure: Error | undefined;
  const unsubscribe = engine.subscribe(
    (event) => emitter.emit('event', event),
    (error) => {
      failure = error;
      end();
    },
  );
  function end(): void {
    unsubscribe();
    signal?.removeEventListener('abort', end);
    emitter.emit('end');
  }
  if (signal?.aborted) end();
  else signal?.addEventListener('abort', end);

  return (async function* () {
    try {
      for await (const [event] of queue) yield event;
      if (failure) throw failure;
    } finally {
      end();
    }
  })();
}

const filesByClient = new WeakMap<SocietyClient, Engine>();

/** For code of this package that is handed a client, and needs an artifact as a stream. */
export const filesOf = (client: SocietyClient): Engine['files'] | undefined => filesByClient.get(client)?.files;

/** Only a client that serves its own program is given `readPlans`. */
export function createClient(engine: Engine, readPlans?: ReadPlans): SocietyClient {
  const names = Object.keys(OPERATIONS) as OperationName[];
  const methods = names.map((name) => [name, (...values: unknown[]) => invoke(engine, name, values, readPlans)]);
  const client: SocietyClient = {
    ...(Object.fromEntries(methods) as Methods & Pick<SocietyClient, 'submitStep'>),
    get did() {
      return engine.did;
    },
    get addresses() {
      return engine.addresses;
    },
    saveArtifact: (cid, path, options) => saveArtifact(engine.files, { cid, path }, { signal: options?.signal }),
    followStep: (step_id, options) => followStep(engine, step_id, options),
    work(handler, options = {}) {
      if (typeof handler !== 'function') throw new SocietyError('invalid_input', 'work() takes a handler function.');
      return engine.work(attachingFiles(handler, engine.files), parseInput(workOptionsSchema, options));
    },
    on(type, listener) {
      if (!EVENT_TYPES.includes(type)) {
        throw new SocietyError('invalid_input', `No event is called "${type}"; use one of ${EVENT_TYPES.join(', ')}.`);
      }
      return engine.subscribe((event) => {
        if (event.type === type) listener(event as EventOf<typeof type>);
      });
    },
    events: (options) => eventsOf(engine, options?.signal),
    close: () => engine.close(),
  };
  filesByClient.set(client, engine);
  return client;
}
