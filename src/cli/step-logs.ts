/** `step logs`: a step's output on stdout, and which attempt it is from on stderr. */
import { once } from 'node:events';
import type { SocietyClient } from '../operations/client.js';
import type { StepOutput } from '../operations/output.js';
import { tell } from './terminal/streams.js';
import { harmless, jsonOf } from './terminal/text.js';

interface Shown {
  chain_id?: string;
  follow?: boolean;
  isJson: boolean;
}

async function* writtenSoFar(client: SocietyClient, step: string, chain_id?: string): AsyncGenerator<StepOutput> {
  let page = await client.readStepOutput(step, { chain_id });
  yield* page.output;
  while (page.state === 'more') {
    page = await client.readStepOutput(step, { chain_id: page.chain_id, cursor: page.cursor });
    yield* page.output;
  }
}

export async function printLogs(client: SocietyClient, step: string, shown: Shown): Promise<void> {
  const { chain_id, follow, isJson } = shown;
  const readerGone = new AbortController();
  const { signal } = readerGone;
  process.stdout.once('error', () => readerGone.abort());
  async function write(text: string): Promise<void> {
    if (!signal.aborted && !process.stdout.write(text)) await once(process.stdout, 'drain').catch(() => {});
  }

  let attempt: number | undefined;
  let isMidLine = false;
  /** A carriage return at the end of a piece, which may be half of a line ending. */
  let held = '';
  async function endLine(): Promise<void> {
    if (isMidLine) await write('\n');
    [isMidLine, held] = [false, ''];
  }

  const pieces = follow ? client.followStep(step, { chain_id, signal }) : writtenSoFar(client, step, chain_id);
  for await (const piece of pieces) {
    const isNext = piece.attempt !== (attempt ?? 1);
    attempt = piece.attempt;
    if (isJson) {
      await write(`${jsonOf(piece)}\n`);
      continue;
    }
    if (isNext) {
      await endLine();
      tell(`Attempt ${attempt}:`);
    }
    const text = held + piece.text;
    held = text.endsWith('\r') ? '\r' : '';
    isMidLine = !text.endsWith('\n');
    await write(harmless(text.slice(0, text.length - held.length)));
  }
  await endLine();
  if (attempt === undefined && !isJson) tell(`There is no output of "${step}" to show.`);
}
