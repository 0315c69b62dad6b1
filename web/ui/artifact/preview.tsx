/** What is in an artifact. Nothing here has an address, a frame or markup of a peer's, so nothing can run as a page. */
import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Artifact } from '../../../src/operations/artifacts.js';
import { formatBytes, LIMITS } from '../../../src/protocol/limits.js';
import type { FolderEntry } from '../../../src/protocol/manifest.js';
import { onEvent } from '../../api/live.js';
import { Markdown } from '../../views/missions/markdown.js';
import { Code, onOneLine, speltCode } from '../diff/code.js';
import { Diff } from '../diff/diff.js';
import { Problem } from '../page.js';
import { Prose, spelt } from '../prose.js';
import { type Content, contentOf, TEXT_BYTES } from './content.js';
import { indented } from './json.js';

const ENTRIES_AT_ONCE = 200;
const CANVAS_PX = 2_000;
/** Laying out more takes long enough to notice. */
const FORMATTED_CHARS = 200_000;
/** The time to parse Markdown can grow with the square of a paragraph's length. */
const PARAGRAPH_CHARS = 10_000;

export function formatOf({ artifact_type, name = '', media_type = '' }: Artifact): 'diff' | 'md' | 'json' | 'txt' {
  const hints = [artifact_type, name, media_type.split(';')[0] ?? ''];
  const is = (pattern: RegExp): boolean => hints.some((hint) => pattern.test(hint));
  if (is(/(^|\.|\/x-)(diff|patch)$/i)) return 'diff';
  if (is(/(^|[./])(md|markdown)$/i)) return 'md';
  return is(/(^|[./+])json$/i) ? 'json' : 'txt';
}

/** On a canvas, which unlike an image has no address to open. */
function Picture({ image }: { image: ImageBitmap }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const scale = Math.min(1, CANVAS_PX / Math.max(image.width, image.height));
  const [width, height] = [Math.ceil(image.width * scale), Math.ceil(image.height * scale)];
  useLayoutEffect(() => {
    canvas.current?.getContext('2d')?.drawImage(image, 0, 0, width, height);
    return () => image.close();
  }, [image]);
  const label = `An image of ${image.width} × ${image.height} pixels`;
  return <canvas ref={canvas} width={width} height={height} role="img" aria-label={label} />;
}

function Listing({ entries }: { entries: FolderEntry[] }): VNode {
  const [shown, setShown] = useState(ENTRIES_AT_ONCE);
  if (entries.length === 0) return <p class="muted">This folder is empty.</p>;
  return (
    <>
      <ul class="listing" aria-label="In this folder">
        {entries.slice(0, shown).map(({ path, size }) => (
          <li key={path}>
            <Code text={onOneLine(size === undefined ? `${path}/` : path)} />{' '}
            {size !== undefined && <span class="muted">{formatBytes(size)}</span>}
          </li>
        ))}
      </ul>
      {entries.length > shown && (
        <button type="button" onClick={() => setShown(shown + 5 * ENTRIES_AT_ONCE)}>
          Show more ({(entries.length - shown).toLocaleString('en')} left)
        </button>
      )}
    </>
  );
}

function formatted(text: string, artifact: Artifact, stepId?: string): VNode | undefined {
  const kind = formatOf(artifact);
  if (kind === 'diff') return <Diff patch={text} cid={artifact.cid} stepId={stepId} />;
  if (text.length > FORMATTED_CHARS) return undefined;
  const json = kind === 'json' && indented(text);
  if (json) return <Prose text={json} />;
  const isLight = kind === 'md' && text.split(/\n\s*\n/).every(({ length }) => length <= PARAGRAPH_CHARS);
  return isLight ? <Markdown text={text} /> : undefined;
}

function Text({ text, isWhole, artifact, stepId }: Props & { text: string; isWhole: boolean }): VNode {
  const [isPlain, setPlain] = useState(false);
  // Markup can be nested deeper than a parser's stack.
  const [failure] = useErrorBoundary();
  const view = useMemo(() => (isWhole && !failure ? formatted(text, artifact, stepId) : undefined), [text, failure]);
  return (
    <>
      {!isWhole && <p class="muted">This is only its start. Download it for the rest.</p>}
      {view && !isPlain ? view : <Prose text={text} spell={formatOf(artifact) === 'diff' ? speltCode : spelt} />}
      {view && (
        <label class="muted">
          <input type="checkbox" checked={isPlain} onChange={() => setPlain(!isPlain)} /> Show as plain text
        </label>
      )}
    </>
  );
}

interface Props {
  artifact: Artifact;
  stepId?: string;
}

function Fetched({ artifact, stepId }: Props): VNode {
  const [content, setContent] = useState<Content | Error>();
  const [tries, setTries] = useState(0);
  const retry = (): void => {
    setContent(undefined);
    setTries(tries + 1);
  };
  useEffect(() => {
    const left = new AbortController();
    const show = (outcome: Content | Error) => left.signal.aborted || setContent(outcome);
    contentOf(artifact, formatOf(artifact) === 'diff' ? LIMITS.contentBytes : TEXT_BYTES, left.signal).then(show, show);
    return () => left.abort();
  }, [artifact.cid, tries]);
  useEffect(
    () => (content instanceof Error ? onEvent(({ type }) => type === 'hello' && retry()) : undefined),
    [content],
  );

  if (!content) return <p class="muted">Loading…</p>;
  if (content instanceof Error) {
    return (
      <>
        <Problem error={content} />
        <button type="button" onClick={retry}>
          Try again
        </button>
      </>
    );
  }
  if (content.kind === 'text') return <Text {...content} artifact={artifact} stepId={stepId} />;
  if (content.kind === 'image') return <Picture image={content.image} />;
  if (content.kind === 'folder') return <Listing entries={content.entries} />;
  return <p class="muted">{content.why}</p>;
}

export function Preview(props: Props): VNode {
  const { content } = props.artifact;
  return (
    <div class="stack preview">
      {content === undefined ? (
        <Fetched {...props} />
      ) : (
        <Text {...props} text={content.replace(/^\ufeff/, '')} isWhole />
      )}
    </div>
  );
}
