/** Reads what a step's attempts write. */
import { useEffect, useRef, useState } from 'preact/hooks';
import type { StepOutput } from '../../../src/operations/output.js';
import { OUTPUT_LIMITS } from '../../../src/protocol/limits.js';
import { call } from '../../api/client.js';

/** More than the daemon keeps, so that a transcript is never cut here. */
const CHARS_KEPT = OUTPUT_LIMITS.keptBytes + OUTPUT_LIMITS.answerBytes;
const WAIT_MS = 20_000;
const REDRAW_MS = 100;
const RETRY_MS = 2_000;

export interface Written extends StepOutput {
  /** How many characters came before `text`, and were let go. */
  dropped: number;
}

interface Read {
  attempts: Written[];
  /** When text last came while the page was waiting for it, which is sooner than a heartbeat says so. */
  heardAt?: number;
}

function withPiece(attempts: Written[], { attempt, text }: StepOutput): Written[] {
  const before = attempts.find((one) => one.attempt === attempt) ?? { text: '', dropped: 0 };
  const joined = before.text + text;
  const over = Math.max(0, joined.length - CHARS_KEPT);
  const others = attempts.filter((one) => one !== before);
  return [...others, { attempt, text: joined.slice(over), dropped: before.dropped + over }];
}

/** `version` changes when a step that had ended may have more to read, as after a retry. */
export function useOutput(chain_id: string, step_id: string, version: number): Read {
  const [read, setRead] = useState<Read>({ attempts: [] });
  const cursor = useRef<string>();
  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    async function follow(): Promise<void> {
      for (let isCurrent = false; !signal.aborted; ) {
        const input = { chain_id, step_id, cursor: cursor.current, waitMs: WAIT_MS };
        // A browser opens few connections to one host, so a page that nobody sees holds none.
        const page = document.hidden ? undefined : await call('readStepOutput', input, { signal }).catch(() => {});
        if (signal.aborted) return;
        if (page) cursor.current = page.cursor;
        const heard = isCurrent && { heardAt: Date.now() };
        if (page?.output.length)
          setRead((before) => ({ ...before, ...heard, attempts: page.output.reduce(withPiece, before.attempts) }));
        isCurrent = page?.state === 'current';
        if (page?.state === 'ended') return;
        await new Promise((resolve) => setTimeout(resolve, page ? REDRAW_MS : RETRY_MS));
      }
    }
    void follow();
    return () => left.abort();
  }, [chain_id, step_id, version]);
  return read;
}

/** All that the daemon keeps of one attempt, which unlike the page's copy of a flood includes its start. */
export async function transcriptOf(chain_id: string, step_id: string, attempt: number): Promise<string> {
  let text = '';
  for (let cursor: string | undefined; ; ) {
    const page = await call('readStepOutput', { chain_id, step_id, cursor });
    for (const piece of page.output) if (piece.attempt === attempt) text += piece.text;
    if (page.state !== 'more' || page.output.some((piece) => piece.attempt > attempt)) return text;
    cursor = page.cursor;
  }
}
