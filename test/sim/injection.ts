/** Makes one call from a node to its ports throw a plain `Error`, as a bug in the node would, and judges what follows. */
import type { Ports } from '../../src/node/ports/index.js';
import type { Scheduler } from './scheduler.js';

export const INJECTED = 'an injected exception';

/** These fail by rejecting, as the real ones do. */
const ASYNC_METHODS = new Set(['disk.scan', 'disk.write', 'disk.compact']);
/** Operations that change nothing, so that an exception in one need not stop the node. */
const READ_ONLY = /^(get(?!PendingSteps|Invite)|list|search|waitFor|verify$|auditLog$|exportLog$)/;

export class Injection {
  /** The method that threw, such as `disk.write`, once one has. */
  thrownIn: string | undefined;
  /** Whether the node has given its `fatal` notice. */
  hasStopped = false;
  #thrownAtMs = 0;
  #didFailRead = false;
  readonly #faults: string[] = [];

  /** `callsLeft` matching calls succeed first. `prefix` is a port, such as `disk`, or empty for every port. */
  constructor(
    private readonly scheduler: Scheduler,
    private callsLeft: number,
    private readonly prefix = '',
  ) {}

  /** What the node did wrong. Ask after some time has passed since the exception. */
  get faults(): string[] {
    const wasIgnored = this.thrownIn && !this.hasStopped && !this.#didFailRead;
    return [...(wasIgnored ? ['carried on'] : []), ...this.#faults].map(
      (fault) => `${fault} after an exception in ${this.thrownIn}`,
    );
  }

  /** Returns whether this call is the one to throw. */
  called(method: string): boolean {
    if (method === 'disk.write') this.#forbidOnceStopped('wrote to its disk');
    if (!method.startsWith(this.prefix) || method.endsWith('.close') || this.callsLeft-- !== 0) return false;
    this.thrownIn = method;
    this.#thrownAtMs = this.scheduler.nowMs;
    return true;
  }

  signed(): void {
    this.#forbidOnceStopped('signed something');
  }

  gaveFatalNotice(message: string): void {
    if (!this.thrownIn || !message.includes(INJECTED)) return;
    this.hasStopped = true;
    const delayMs = this.scheduler.nowMs - this.#thrownAtMs;
    if (delayMs > 0) this.#faults.push(`ran on for ${delayMs} ms`);
  }

  rejected(operation: string, { code, message }: { code?: string; message: string }): void {
    this.#didFailRead ||= READ_ONLY.test(operation) && code === 'internal' && message.includes(INJECTED);
  }

  #forbidOnceStopped(fault: string): void {
    if (this.hasStopped) this.#faults.push(fault);
  }
}

/** The same ports, with each call first shown to the current injection, if there is one. */
export function injectable(ports: Ports, current: () => Injection | undefined): Ports {
  function wrap<Port extends object>(name: string, port: Port): Port {
    const methods = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(port)))
      .filter(([key, { value }]) => key !== 'constructor' && typeof value === 'function')
      .map(([key]) => {
        const method = `${name}.${key}`;
        const call = (...args: unknown[]): unknown => {
          if (!current()?.called(method)) return Reflect.apply(Reflect.get(port, key) as () => unknown, port, args);
          if (ASYNC_METHODS.has(method)) return Promise.reject(new Error(INJECTED));
          throw new Error(INJECTED);
        };
        return [key, call];
      });
    return Object.fromEntries(methods);
  }
  const { clock, entropy, disk, network } = ports;
  return {
    ...ports,
    clock: wrap('clock', clock),
    entropy: wrap('entropy', entropy),
    disk: wrap('disk', disk),
    network: wrap('network', network),
  };
}
