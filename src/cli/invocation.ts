import { connect } from '../api/connect.js';
import { resolveHome } from '../api/home-files.js';
import { SocietyError } from '../errors.js';
import type { SocietyClient } from '../operations/client.js';
import { harmless, jsonOf } from './terminal/text.js';

interface GlobalFlags {
  home?: string;
  json?: boolean;
}

/** What every command has: the home, its daemon, and a way to print a result. */
export class Invocation {
  /** Set by a command that printed its result and must still exit with 1, as when a chain has failed. */
  hasFailed = false;
  readonly #flags: () => GlobalFlags;

  constructor(flags: () => GlobalFlags) {
    this.#flags = flags;
  }

  get home(): string {
    const { home } = this.#flags();
    // Most likely an unset variable, and not a wish to use the real home.
    if (home === '') throw new SocietyError('invalid_input', '--home is empty. Name a folder, or leave the flag out.');
    return resolveHome(home);
  }

  get isJson(): boolean {
    return this.#flags().json === true;
  }

  /** No control character gets through, whatever `linesOf` forgets. So colour is added afterwards, by `paint`. */
  print<Result>(result: Result, linesOf: (result: Result) => string[], paint = (line: string) => line): void {
    const lines = this.isJson ? [jsonOf(result)] : linesOf(result).map((line) => paint(harmless(line)));
    if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
  }

  async withDaemon(task: (client: SocietyClient) => Promise<void>): Promise<void> {
    const client = await connect({ home: this.home });
    try {
      await task(client);
    } finally {
      await client.close();
    }
  }
}
