/** What a step writes, as it writes it. */
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { StepOutput } from '../../../src/operations/output.js';
import type { Step } from '../../../src/operations/shapes.js';
import { call } from '../../api/client.js';
import { spelt } from '../../ui/prose.js';
import { duration } from '../../ui/time.js';
import './output.css';

/** A browser takes too long to lay out much more, several times a second. */
const CHARS_SHOWN = 50_000;
const WAIT_MS = 20_000;
const REDRAW_MS = 100;
const RETRY_MS = 2_000;
const AT_THE_END_PX = 24;

interface Shown {
  attempts: StepOutput[];
  isCut: boolean;
  /** When text last came while the page was waiting for it, which is sooner than a heartbeat says so. */
  heardAt?: number;
}

function withPieces(shown: Shown, pieces: StepOutput[]): Shown {
  const joined = new Map<number, string>();
  for (const { attempt, text } of [...shown.attempts, ...pieces])
    joined.set(attempt, (joined.get(attempt) ?? '') + text);
  const attempts: StepOutput[] = [];
  let room = CHARS_SHOWN;
  for (const [attempt, text] of [...joined].reverse()) {
    if (room > 0) attempts.unshift({ attempt, text: text.slice(-room) });
    room -= text.length;
  }
  return { ...shown, attempts, isCut: shown.isCut || room < 0 };
}

/** `version` changes when a step that had ended may have more to read, as after a retry. */
function useOutput(chain_id: string, step_id: string, version: string): Shown {
  const [shown, setShown] = useState<Shown>({ attempts: [], isCut: false });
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
        if (page?.output.length) setShown((before) => withPieces({ ...before, ...heard }, page.output));
        isCurrent = page?.state === 'current';
        if (page?.state === 'ended') return;
        await new Promise((resolve) => setTimeout(resolve, page ? REDRAW_MS : RETRY_MS));
      }
    }
    void follow();
    return () => left.abort();
  }, [chain_id, step_id, version]);
  return shown;
}

/** Give it the step's ID as its key. */
export function Output({ chainId, step }: { chainId: string; step: Step }): VNode | null {
  const { attempts, isCut, heardAt = 0 } = useOutput(chainId, step.step_id, `${step.attempts}`);
  const box = useRef<HTMLElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (box.current && isAtEnd.current) box.current.scrollTop = box.current.scrollHeight;
  }, [attempts]);
  if (attempts.length === 0) return null;

  const onScroll = ({ currentTarget: { scrollTop, clientHeight, scrollHeight } }: { currentTarget: HTMLElement }) => {
    isAtEnd.current = scrollTop + clientHeight >= scrollHeight - AT_THE_END_PX;
  };
  const { last_output_at } = step;
  const silentMs =
    last_output_at === undefined ? undefined : Math.max(0, Date.now() - Math.max(last_output_at, heardAt));
  return (
    <>
      <h3>Output</h3>
      {silentMs !== undefined && <p class="muted">Last wrote {duration(Math.round(silentMs / 1_000) * 1_000)} ago.</p>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <section ref={box} class="prose step-output" aria-label="Output" tabIndex={0} onScroll={onScroll}>
        {isCut && <p class="muted">This is only the end. The command step logs prints the rest.</p>}
        {attempts.map(({ attempt, text }) => (
          <div key={attempt}>
            {step.attempts > 1 && <p class="muted">Attempt {attempt}</p>}
            <pre>{spelt(text.toWellFormed())}</pre>
          </div>
        ))}
      </section>
    </>
  );
}
