import { createInterface } from 'node:readline/promises';
import { SocietyError } from '../../errors.js';

/** Shows `lines`, and prompts until `read` makes something of what is typed. Ctrl-C, Ctrl-D and `signal` reject. */
export async function promptUntil<Reply>(
  lines: readonly string[],
  prompt: string,
  signal: AbortSignal | undefined,
  read: (typed: string) => Reply | undefined,
): Promise<Reply> {
  process.stderr.write(`\n${lines.join('\n')}\n`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  try {
    for (;;) {
      const typed = await Promise.race([terminal.question(prompt).catch(() => undefined), closed]);
      if (typed === undefined) {
        process.stderr.write('\n');
        throw new SocietyError('aborted', 'Interrupted with no answer.');
      }
      const reply = read(typed.trim());
      if (reply !== undefined) return reply;
    }
  } finally {
    terminal.close();
  }
}
