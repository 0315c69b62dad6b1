/** A patch, file by file. */
import type { VNode } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { Fold } from '../fold.js';
import { Prose } from '../prose.js';
import { Code, speltCode } from './code.js';
import { CommentsContext } from './comments.js';
import { type ChangedFile, changedFiles } from './files.js';
import { commentsIn, type FilePlace, LINES_AT_ONCE, Lines } from './lines.js';
import './diff.css';

const FILES_AT_ONCE = 100;
/** Files are open at first until they come to this many lines. */
const LINES_OPEN = 1_500;
const NAME_CHARS = 4_096;

function Counts({ added, removed }: Pick<ChangedFile, 'added' | 'removed'>): VNode | null {
  if (added + removed === 0) return null;
  return (
    <span class="diff-counts">
      <span class="good">+{added.toLocaleString('en')}</span> <span class="bad">−{removed.toLocaleString('en')}</span>
    </span>
  );
}

function File({ file, place, isSmall }: { file: ChangedFile; place: FilePlace; isSmall: boolean }): VNode {
  const comments = commentsIn(useContext(CommentsContext)?.all, place).length;
  const { path, notes, hunks, unparsed } = file;
  const title = (
    <>
      {path === '' ? 'Text with no file name' : <Code text={path.slice(0, NAME_CHARS)} />}{' '}
      <span class="muted">{speltCode(notes.join(', ').slice(0, NAME_CHARS))}</span> <Counts {...file} />
    </>
  );
  if (hunks.length === 0 && unparsed === undefined) return <li class="diff-title">{title}</li>;
  return (
    <li>
      <Fold summary={title} isOpenAtFirst={isSmall || comments > 0}>
        {unparsed === undefined ? <Lines file={file} place={place} /> : <Prose text={unparsed} spell={speltCode} />}
      </Fold>
    </li>
  );
}

export function Diff({ patch, cid, stepId }: { patch: string; cid: string; stepId?: string }): VNode {
  const { files, small, total } = useMemo(() => {
    const files = changedFiles(patch);
    const total = { added: 0, removed: 0 };
    let room = LINES_OPEN;
    const small = files.map(({ hunks, added, removed }) => {
      total.added += added;
      total.removed += removed;
      const size = hunks.reduce((sum, { lines }) => sum + lines.length, 0);
      const fits = size <= Math.min(room, LINES_AT_ONCE);
      if (fits) room -= size;
      return fits;
    });
    return { files, small, total };
  }, [patch]);
  const comments = useContext(CommentsContext);
  const commented = comments?.all.flatMap(({ place }) => (place.cid === cid ? place.file + 1 : [])) ?? [];
  const [shown, setShown] = useState(Math.max(FILES_AT_ONCE, ...commented));
  const count = useMemo(() => new Set(files.map(({ path }) => path).filter(Boolean)).size, [files]);
  // As when a change was too large for a patch, and the daemon gave its statistics.
  if (files.every(({ unparsed }) => unparsed !== undefined)) return <Prose text={patch} spell={speltCode} />;
  return (
    <div class="stack diff">
      <p>
        {count.toLocaleString('en')} {count === 1 ? 'file' : 'files'} changed <Counts {...total} />{' '}
        {comments && stepId !== undefined && <span class="muted">Press a line’s number to comment on it.</span>}
      </p>
      <ul aria-label="Changed files">
        {files.slice(0, shown).map((file, at) => (
          <File key={at} file={file} place={{ cid, file: at, stepId }} isSmall={small[at] === true} />
        ))}
      </ul>
      {files.length > shown && (
        <button type="button" onClick={() => setShown(shown + 5 * FILES_AT_ONCE)}>
          Show more ({(files.length - shown).toLocaleString('en')} files left)
        </button>
      )}
    </div>
  );
}
