/** What a step writes, as it writes it, and afterwards each attempt's transcript. */
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Step } from '../../../src/operations/shapes.js';
import { Fold } from '../../ui/fold.js';
import { spelt } from '../../ui/prose.js';
import { CopyAndSave } from '../../ui/save.js';
import { duration } from '../../ui/time.js';
import { type Part, partsOf, startOfEnd, summaryOf } from './output-parts.js';
import { transcriptOf, useOutput, type Written } from './output-reader.js';
import './output.css';

/** A browser takes too long to lay out much more, several times a second. */
const LINES_AT_ONCE = 500;
const CHARS_AT_ONCE = 40_000;
const AT_THE_END_PX = 24;
const SECOND_MS = 1_000;

/** A progress bar redraws its line after a carriage return, which a page would not show at all. */
const readable = (text: string): string => spelt(text.toWellFormed().replace(/\r\n?/g, '\n'));

function ToolCalls({ text, labels = [], isLatest }: Part & { isLatest: boolean }): VNode {
  const { calls, faults } = summaryOf(labels);
  const summary = (
    <>
      {calls} {faults && <span class="badge bad">{faults}</span>}
      {isLatest && <code class="latest">{readable(text.trimEnd().split('\n').at(-1) ?? '')}</code>}
    </>
  );
  return (
    <Fold summary={summary}>
      <pre>{readable(text).replace(/\n\s+/g, '\n')}</pre>
    </Fold>
  );
}

/** It follows the end. While the reader has scrolled up it stands still, or a flood would carry their line away. */
function Transcript({ written, label, isLive }: { written: Written; label: string; isLive: boolean }): VNode {
  const [held, setHeld] = useState<Written>();
  const [pages, setPages] = useState(1);
  const box = useRef<HTMLElement>(null);
  const belowPx = useRef(0);
  const { text, dropped } = held ?? written;
  const start = useMemo(() => startOfEnd(text, pages * LINES_AT_ONCE, pages * CHARS_AT_ONCE), [text, pages]);
  const parts = useMemo(() => partsOf(text.slice(start), dropped + start), [text, start]);
  useLayoutEffect(() => {
    const { current } = box;
    if (current) current.scrollTop = current.scrollHeight - current.clientHeight - belowPx.current;
  }, [parts, held === undefined]);

  function follow(): void {
    belowPx.current = 0;
    setHeld(undefined);
    if (isLive) setPages(1);
  }
  function onScroll({ currentTarget: { scrollTop, clientHeight, scrollHeight } }: { currentTarget: HTMLElement }) {
    belowPx.current = scrollHeight - scrollTop - clientHeight;
    if (belowPx.current <= AT_THE_END_PX) follow();
    else setHeld(held ?? written);
  }
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <section ref={box} class="prose step-output" aria-label={label} tabIndex={0} onScroll={onScroll}>
        {start > 0 && (
          <button type="button" onClick={() => setPages(pages * 3)}>
            Show earlier output
          </button>
        )}
        {start === 0 && dropped > 0 && <p class="muted">Download the transcript to read its start.</p>}
        {parts.map((part, at) =>
          part.labels ? (
            <ToolCalls key={part.at} {...part} isLatest={isLive && at === parts.length - 1} />
          ) : (
            <pre key={at === 0 ? 'first' : part.at}>{readable(part.text)}</pre>
          ),
        )}
      </section>
      {held && held !== written && (
        <button type="button" onClick={follow}>
          Show newer output
        </button>
      )}
    </>
  );
}

function Silence({ since }: { since: number }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const ticking = setInterval(() => setNow(Date.now()), SECOND_MS);
    return () => clearInterval(ticking);
  }, []);
  return (
    <p class="muted">Last wrote {duration(Math.max(1, Math.round((now - since) / SECOND_MS)) * SECOND_MS)} ago.</p>
  );
}

/** Give it the step's ID as its key. */
export function Output({ chainId, step }: { chainId: string; step: Step }): VNode | null {
  const { step_id, last_output_at, history } = step;
  const { attempts, heardAt = 0 } = useOutput(chainId, step_id, step.attempts);
  if (attempts.length === 0) return null;

  const isRunning = history.at(-1)?.outcome === 'running';
  function viewOf(written: Written): VNode {
    const { attempt } = written;
    const isLatest = attempt >= step.attempts;
    const transcript = (
      <div key={attempt} class="stack transcript">
        <Transcript
          written={written}
          label={isLatest ? 'Output' : `Output of attempt ${attempt}`}
          isLive={isLatest && isRunning}
        />
        <CopyAndSave
          text={() => transcriptOf(chainId, step_id, attempt)}
          name={`${step_id}-attempt-${attempt}.log`}
          what="transcript"
        />
      </div>
    );
    return attempt === 1 && isLatest ? (
      transcript
    ) : (
      <Fold key={`${attempt} ${isLatest}`} summary={`Attempt ${attempt}`} isOpenAtFirst={isLatest}>
        {transcript}
      </Fold>
    );
  }
  return (
    <>
      <h3>{isRunning ? 'Live output' : 'Transcript'}</h3>
      {isRunning && last_output_at !== undefined && <Silence since={Math.max(last_output_at, heardAt)} />}
      {attempts.map(viewOf)}
    </>
  );
}
