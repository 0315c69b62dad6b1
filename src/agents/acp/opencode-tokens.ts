/** Over ACP, opencode reports the tokens of a turn's last request only. Its export of a session has those of each. */
import { z } from 'zod';
import { type CommandOptions, ContainedCommand } from '../commands/containment.js';

const TIMEOUT_MS = 45_000;

const count = z.number().min(0).catch(0);
const tokensSchema = z.object({
  input: count,
  output: count,
  reasoning: count,
  cache: z.object({ read: count, write: count }),
});
const infoSchema = z.object({ time: z.object({ created: z.number() }), tokens: tokensSchema.optional() });
const exportSchema = z.object({ messages: z.array(z.object({ info: infoSchema })) });

/** Undefined if the export fails or has another form. */
export async function opencodeTokens(
  options: CommandOptions,
  sessionId: string,
  sinceMs: number,
): Promise<number | undefined> {
  if (!/^\w+$/.test(sessionId)) return undefined;
  // It exits without waiting for a pipe to take all that it has written, so it writes to a file.
  const command = `file=$(mktemp) && opencode export ${sessionId} >"$file" && cat "$file"; rm -f "$file"`;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const { stdout } = await new ContainedCommand({ ...options, command }).run({}, '', { signal });
    return exportSchema
      .parse(JSON.parse(stdout))
      .messages.flatMap(({ info }) => (info.time.created >= sinceMs && info.tokens) || [])
      .reduce(
        (sum, { input, output, reasoning, cache }) => sum + input + output + reasoning + cache.read + cache.write,
        0,
      );
  } catch {
    return undefined;
  }
}
