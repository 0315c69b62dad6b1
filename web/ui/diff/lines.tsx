/** The lines of one changed file. In a review they are one tab stop: the arrow keys move, and Enter comments. */
import { Fragment, type VNode } from 'preact';
import { useContext, useMemo, useRef, useState } from 'preact/hooks';
import { Prose } from '../prose.js';
import { Code, speltCode } from './code.js';
import { CommentsContext, headingOf, type LineComment, nameOfLine } from './comments.js';
import { type ChangedFile, type Line, linesOf, SIGNS } from './files.js';

export const LINES_AT_ONCE = 400;
const LINE_CHARS = 1_000;
const STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20 };

export interface FilePlace {
  cid: string;
  file: number;
  /** Whose work it is. Without it, the lines take no comments. */
  stepId?: string;
}

export const commentsIn = (all: readonly LineComment[] = [], { cid, file }: FilePlace): LineComment[] =>
  all.filter(({ place }) => place.cid === cid && place.file === file);

function LongLine({ text }: { text: string }): VNode {
  const [isWhole, setWhole] = useState(false);
  if (isWhole) return <Prose text={text} spell={speltCode} />;
  return (
    <div>
      <Code text={text.slice(0, LINE_CHARS)} />{' '}
      <button type="button" onClick={() => setWhole(true)}>
        Show {(text.length - LINE_CHARS).toLocaleString('en')} more characters
      </button>
    </div>
  );
}

/** What is typed is kept at once, so there is nothing to save and nothing to lose. */
function CommentBox({ place, at, line, onLeave }: { place: FilePlace; at: number; line: Line; onLeave(): void }) {
  const comments = useContext(CommentsContext);
  const comment = commentsIn(comments?.all, place).find(({ place }) => place.line === at);
  if (!comments || !comment) return null;
  const remove = (): void => {
    onLeave();
    comments.set(comments.all.filter((other) => other !== comment));
  };
  return (
    <div class="diff-comment">
      <textarea
        rows={2}
        data-comment={at}
        aria-label={`Your comment on ${nameOfLine(line)}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={({ currentTarget: { value: text } }) =>
          comments.set(comments.all.map((other) => (other === comment ? { ...other, text } : other)))
        }
        onKeyDown={(event) => {
          if (event.key !== 'Escape') return;
          // Escape would also close the step's panel.
          event.stopPropagation();
          (comment.text.trim() === '' ? remove : onLeave)();
        }}
      />
      <button type="button" aria-label={`Remove the comment on ${nameOfLine(line)}`} onClick={remove}>
        Remove
      </button>
    </div>
  );
}

export function Lines({ file, place }: { file: ChangedFile; place: FilePlace }): VNode {
  const lines = useMemo(() => linesOf(file), [file]);
  const review = useContext(CommentsContext);
  const comments = place.stepId === undefined ? undefined : review;
  const commented = commentsIn(comments?.all, place).map(({ place }) => place.line);
  const [shown, setShown] = useState(Math.max(LINES_AT_ONCE, ...commented.map((at) => at + 1)));
  const box = useRef<HTMLDivElement>(null);
  const latest = useRef(comments);
  latest.current = comments;

  const find = (selector: string) => box.current?.querySelector<HTMLElement>(selector);
  function comment(at: number, line: Line): void {
    const { cid, stepId = '' } = place;
    const added = { place: { cid, file: place.file, line: at }, heading: headingOf(stepId, file.path, line), text: '' };
    if (!commented.includes(at)) latest.current?.set([...latest.current.all, added]);
    // By then the box has been drawn.
    queueMicrotask(() => find(`[data-comment="${at}"]`)?.focus());
  }
  function move(event: KeyboardEvent): void {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    const all = [...(box.current?.querySelectorAll<HTMLElement>('[data-line]') ?? [])];
    all[Math.max(0, Math.min(all.length - 1, all.indexOf(event.currentTarget as HTMLElement) + step))]?.focus();
  }
  function becomeTabStop({ currentTarget }: { currentTarget: HTMLElement }): void {
    find('[data-line][tabindex="0"]')?.setAttribute('tabindex', '-1');
    currentTarget.tabIndex = 0;
  }

  // Typing in a comment must not draw the lines again.
  const rows = useMemo(() => {
    const first = lines.findIndex(({ kind }) => kind !== 'remark');
    return lines.slice(0, shown).map((line, at) => (
      <Fragment key={at}>
        <div class={`diff-line ${line.kind}`}>
          {comments && line.kind !== 'remark' ? (
            <button
              type="button"
              class="diff-number"
              data-line={at}
              tabIndex={at === first ? 0 : -1}
              aria-label={`Comment on ${nameOfLine(line)}`}
              onClick={() => comment(at, line)}
              onKeyDown={move}
              onFocus={becomeTabStop}
            >
              {line.number}
            </button>
          ) : (
            <span class="diff-number">{line.number}</span>
          )}
          <span class="diff-sign">{SIGNS[line.kind]}</span>
          {line.text.length > LINE_CHARS ? <LongLine text={line.text} /> : <Code text={line.text} />}
        </div>
        {commented.includes(at) && (
          <CommentBox place={place} at={at} line={line} onLeave={() => find(`[data-line="${at}"]`)?.focus()} />
        )}
      </Fragment>
    ));
  }, [lines, shown, commented.join(), comments === undefined]);

  return (
    <div ref={box} class="diff-lines">
      {rows}
      {lines.length > shown && (
        <button type="button" onClick={() => setShown(shown + 5 * LINES_AT_ONCE)}>
          Show more ({(lines.length - shown).toLocaleString('en')} lines left)
        </button>
      )}
    </div>
  );
}
