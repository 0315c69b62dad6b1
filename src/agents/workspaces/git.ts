/** Runs git with a bound on its time, memory and output. No call runs a hook or a file monitor, or uses the network. */
import { spawn } from 'node:child_process';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { SocietyError } from '../../errors.js';
import { inheritable } from '../../secrets/variables.js';
import { bytesOf, type Raw } from '../edits/git.js';

const TIME_LIMIT_MS = 600_000;
const OUTPUT_BYTES = 256 * 2 ** 20;
const COMPLAINT_CHARS = 2_000;
const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'protocol.allow=never'].flatMap((one) => [
  '-c',
  one,
]);
const ALWAYS = { GIT_NO_REPLACE_OBJECTS: '1', GIT_OPTIONAL_LOCKS: '0', GIT_ALLOC_LIMIT: '1g', LC_ALL: 'C' };

export interface Call {
  input?: Raw | AsyncIterable<Uint8Array>;
  env?: Record<string, string>;
  /** Exit code 1 is an answer, such as "no match", and no failure. */
  mayDecline?: boolean;
  maxBytes?: number;
}

export class TooMuchOutput extends SocietyError {
  constructor() {
    super('too_large', 'git gave more output than is allowed.');
  }
}

export const linesOf = (text: Raw): Raw[] => text.split('\n').filter(Boolean);
export const textOf = (raw: Raw): string => bytesOf(raw).toString();

export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: Record<string, string>,
    readonly signal: AbortSignal,
  ) {}

  async *stream(args: readonly string[], { input = '', env, mayDecline }: Call = {}): AsyncGenerator<Buffer> {
    this.signal.throwIfAborted();
    // Inside a git hook, such variables name the hook's own repository.
    const inherited = inheritable(process.env).filter(([name]) => !/^GIT_(?!CONFIG_(GLOBAL|SYSTEM)$|EXEC)/.test(name));
    const child = spawn('git', ['-C', this.cwd, ...SETTINGS, ...args], {
      // Started in a worktree, a relative entry of PATH or LD_LIBRARY_PATH would find the code of a commit.
      cwd: '/',
      env: { ...Object.fromEntries(inherited), ...ALWAYS, ...this.env, ...env },
    });
    let complaint = '';
    const note = (text: string): void => {
      complaint = (complaint + text).slice(0, COMPLAINT_CHARS);
    };
    const stop = (): void => void child.kill('SIGKILL');
    const timer = setTimeout(stop, TIME_LIMIT_MS);
    this.signal.addEventListener('abort', stop);
    child.on('error', ({ message }) => note(`${message}. Check that git is installed.`));
    child.stderr.setEncoding('utf8').on('data', note);
    const closed = new Promise<number | null>((resolve) => child.on('close', resolve));
    // Git may stop reading early, and it fails by itself on an input that is cut short.
    pipeline(Readable.from(typeof input === 'string' ? [bytesOf(input)] : input), child.stdin).catch(() => {});
    try {
      yield* child.stdout;
      const code = await closed;
      this.signal.throwIfAborted();
      if (code === 0 || (code === 1 && mayDecline)) return;
      throw new SocietyError('invalid_state', `git ${args[0]} failed: ${complaint.trim() || 'it was stopped'}`);
    } finally {
      stop();
      await closed;
      clearTimeout(timer);
      this.signal.removeEventListener('abort', stop);
    }
  }

  async run(args: readonly string[], call: Call = {}): Promise<Raw> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of this.stream(args, call)) {
      bytes += chunk.length;
      if (bytes > (call.maxBytes ?? OUTPUT_BYTES)) throw new TooMuchOutput();
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString('latin1');
  }

  /** For an answer of one line, such as an object's ID. */
  async line(args: readonly string[], call?: Call): Promise<string> {
    return textOf(await this.run(args, call)).replace(/\n$/, '');
  }

  /** Undefined unless `revision` names a commit that is here. */
  async commitOf(revision: string): Promise<string | undefined> {
    const verify = (name: string) =>
      this.line(['rev-parse', '--verify', '--quiet', '--end-of-options', name], { mayDecline: true });
    const object = await verify(revision);
    return (/^[0-9a-f]+$/.test(object) && (await verify(`${object}^{commit}`))) || undefined;
  }
}
