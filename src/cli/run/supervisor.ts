/** Keeps a command's mesh going when a daemon other than its leader dies. The leader's death ends the command. */
import { messageOf, SocietyError } from '../../errors.js';
import { errorOfExit } from '../mesh/daemon-process.js';
import type { LocalMesh, MeshAgent } from '../mesh/local-mesh.js';
import { tell } from '../terminal/streams.js';
import { passOnTraceWarning } from './trace-warning.js';

const RESTARTS_PER_AGENT = 3;

export class Supervisor {
  /** The names of the agents that have been given up on. */
  readonly lost: string[] = [];
  readonly #crash = new AbortController();
  readonly #restarts = new Set<Promise<void>>();
  #isClosing = false;

  constructor(
    private readonly mesh: LocalMesh,
    private readonly leader: string,
  ) {
    for (const agent of mesh.agents) this.#watch(agent, RESTARTS_PER_AGENT);
    for (const agent of mesh.agents) if (agent.name === leader) passOnTraceWarning(agent);
  }

  /** Aborts, with an error that says what happened, when the leader dies. */
  get crashed(): AbortSignal {
    return this.#crash.signal;
  }

  get isRestarting(): boolean {
    return this.#restarts.size > 0;
  }

  /** Stops the mesh too. */
  async close(): Promise<void> {
    this.#isClosing = true;
    // Stopping the others ends a restart that is waiting for them. The second stop ends whatever that restart had
    // started.
    await Promise.all([this.mesh.close(), ...this.#restarts]);
    await this.mesh.close();
  }

  #watch({ name, exited, log }: MeshAgent, restartsLeft: number): void {
    void exited.then((exit) => {
      if (this.#isClosing && exit.code === 0) return;
      const { code, message } = errorOfExit(exit, log());
      if (name === this.leader)
        return this.#crash.abort(new SocietyError(code, `${name}, which leads, has stopped. ${message}`));
      if (this.#isClosing) return;
      if (restartsLeft === 0) return this.#giveUp(name, `${name} has stopped again. ${message}`);
      tell(`warning: ${name} has stopped. ${message} Starting it again.`);
      const restart = this.#restart(name, restartsLeft - 1).finally(() => this.#restarts.delete(restart));
      this.#restarts.add(restart);
    });
  }

  async #restart(name: string, restartsLeft: number): Promise<void> {
    const failure = await this.mesh.restart(name).then(() => undefined, messageOf);
    if (this.#isClosing) return;
    // The agent may be running despite the error, if the cause was that another agent could not be reached.
    const agent = this.mesh.agents.find((one) => one.name === name);
    if (agent) this.#watch(agent, restartsLeft);
    else this.#giveUp(name, `${name} did not start again. ${failure ?? 'It stopped at once.'}`);
  }

  #giveUp(name: string, why: string): void {
    this.lost.push(name);
    tell(`warning: ${why} Going on without it.`);
  }
}
