import { withHome } from '../api/command-line.js';
import { connect } from '../api/connect.js';
import { resolveHome } from '../api/home-files.js';
import { SocietyError } from '../errors.js';
import type { SocietyClient } from '../operations/client.js';
import { tell } from './terminal/streams.js';
import { harmless, jsonOf } from './terminal/text.js';

interface GlobalFlags {
  home?: string;
  json?: boolean;
}

/** The JSON of a value, split at the items of its top two levels. */
function* jsonPieces(value: unknown, depth = 2): Generator<string> {
  if (depth === 0 || typeof value !== 'object' || value === null) return yield jsonOf(value);
  const isList = Array.isArray(value);
  yield isList ? '[' : '{';
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  for (const [at, [key, item]] of entries.entries()) {
    yield `${at > 0 ? ',' : ''}${isList ? '' : `${jsonOf(key)}:`}`;
    yield* jsonPieces(item, depth - 1);
  }
  yield isList ? ']' : '}';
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
    // An empty value is most likely an unset variable, so it must not fall back to the default home.
    if (home === '') throw new SocietyError('invalid_input', '--home is empty. Name a folder, or leave the flag out.');
    return resolveHome(home);
  }

  get isJson(): boolean {
    return this.#flags().json === true;
  }

  /** For text that may tell the user to run a command. */
  withHome(message: string): string {
    return withHome(message, resolveHome(this.#flags().home));
  }

  /** A step or mission, with this home in the command that would end its wait. */
  waitingHere<Work extends { waiting?: { detail: string } }>(work: Work): Work {
    const { waiting } = work;
    return waiting ? { ...work, waiting: { ...waiting, detail: this.withHome(waiting.detail) } } : work;
  }

  /** Strips every control character, in case `linesOf` missed one. Colour is therefore added afterwards, by `paint`. */
  print<Result>(result: Result, linesOf: (result: Result) => string[], paint = (line: string) => line): void {
    // In pieces, since the whole may be longer than a string can be.
    process.stdout.cork();
    if (this.isJson) for (const piece of [...jsonPieces(result), '\n']) process.stdout.write(piece);
    else for (const line of linesOf(result)) process.stdout.write(`${paint(harmless(line))}\n`);
    process.stdout.uncork();
  }

  async withDaemon(task: (client: SocietyClient) => Promise<void>): Promise<void> {
    const client = await connect({ home: this.home, log: tell });
    try {
      await task(client);
    } finally {
      await client.close();
    }
  }
}
