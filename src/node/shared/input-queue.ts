import { SocietyError } from '../../errors.js';

type Handler<Inputs, Name extends keyof Inputs> = Extract<Inputs[Name], (...args: never[]) => unknown>;

/** Queues an input for the loop, and resolves to its answer. Unless that is a promise, it is given when the iteration ends. */
export type Submit<Inputs> = <Name extends keyof Inputs>(
  name: Name,
  ...args: Parameters<Handler<Inputs, Name>>
) => Promise<Awaited<ReturnType<Handler<Inputs, Name>>>>;

/** The same, for an input whose answer nobody needs. */
export type Post<Inputs> = <Name extends keyof Inputs>(name: Name, ...args: Parameters<Handler<Inputs, Name>>) => void;

interface Caller {
  resolve(answer: unknown): void;
  reject(error: unknown): void;
}

/** The inputs that wait for a loop's next iteration, and the callers who wait for their answers. */
export class InputQueue<Inputs> {
  #queued: { name: keyof Inputs; args: unknown[]; caller?: Caller }[] = [];
  readonly #callers = new Set<Caller>();
  #closed: SocietyError | undefined;

  constructor(
    private readonly handlers: Inputs,
    private readonly wake: () => void,
    /** Hears of any exception that is not a refusal. A caller may be absent or ignore it, and the node must still stop. */
    private readonly onBug: (error: unknown) => void,
  ) {}

  get isEmpty(): boolean {
    return this.#queued.length === 0;
  }

  get isClosed(): boolean {
    return this.#closed !== undefined;
  }

  readonly post: Post<Inputs> = (name, ...args) => this.#add(name, args);

  readonly submit: Submit<Inputs> = (name, ...args) =>
    new Promise((resolve, reject) => {
      if (this.#closed) throw this.#closed;
      const caller: Caller = { resolve, reject };
      this.#callers.add(caller);
      this.#add(name, args, caller);
    });

  /** Runs each input's handler, including those that the handlers queue. Answers are added to `replies`. */
  drain(replies: (() => void)[]): void {
    for (const { name, args, caller } of this.#queued) {
      const answer = (this.handlers[name] as (...args: unknown[]) => unknown)(...args);
      const settle = (how: keyof Caller) => (value: unknown) =>
        caller && this.#callers.delete(caller) && caller[how](value);
      const reject = (error: unknown): void => {
        if (!(error instanceof SocietyError)) this.onBug(error);
        settle('reject')(error);
      };
      if (answer instanceof Promise) answer.then(settle('resolve'), reject);
      else if (caller) replies.push(() => settle('resolve')(answer));
    }
    this.#queued = [];
  }

  close(reason: SocietyError): void {
    this.#closed ??= reason;
    this.#queued = [];
    for (const caller of this.#callers) caller.reject(this.#closed);
    this.#callers.clear();
  }

  #add(name: keyof Inputs, args: unknown[], caller?: Caller): void {
    if (this.#closed) return;
    this.#queued.push({ name, args, caller });
    try {
      this.wake();
    } catch (error) {
      this.onBug(error);
    }
  }
}
