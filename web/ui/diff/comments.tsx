/** A reviewer's comments on lines, and the feedback that they become. */
import { type ComponentChildren, createContext, type VNode } from 'preact';
import type { StepInput } from '../../../src/operations/shapes.js';
import { useDraft } from '../../state/draft.js';
import { Prose } from '../prose.js';
import { speltCode } from './code.js';
import { type Line, SIGNS } from './files.js';

const QUOTED_CHARS = 300;

export interface LineComment {
  /** The diff, the file's place in it, and the line's place in that. */
  place: { cid: string; file: number; line: number };
  /** Where it is and the code there, as the author will read it. */
  heading: string;
  text: string;
}

export interface LineComments {
  all: LineComment[];
  set(all: LineComment[]): void;
}

export const CommentsContext = createContext<LineComments | undefined>(undefined);

/** The work may have been revised since a comment was typed, so only those on a diff among `inputs` count. */
export function useLineComments(draftKey: string, inputs: readonly StepInput[]): LineComments {
  const [kept, set] = useDraft<LineComment[]>(`comments:${draftKey}`, []);
  const work = inputs.flatMap((input) => [input, ...(input.subjects ?? [])]);
  const cids = new Set(work.flatMap(({ artifacts }) => artifacts.map(({ cid }) => cid)));
  return { all: kept.filter(({ place }) => cids.has(place.cid)), set };
}

export const nameOfLine = ({ kind, number }: Line): string => `${kind === 'removed' ? 'removed ' : ''}line ${number}`;

/** It names the step because all the steps that a verdict sends back get the same feedback. */
export function headingOf(stepId: string, path: string, line: Line): string {
  const quoted = line.text.length > QUOTED_CHARS ? `${line.text.slice(0, QUOTED_CHARS)}…` : line.text;
  return `${speltCode(`${path}, ${nameOfLine(line)} (step ${stepId})`)}:\n> ${SIGNS[line.kind]}${speltCode(quoted)}`;
}

const written = (comments: readonly LineComment[]): LineComment[] => comments.filter(({ text }) => text.trim() !== '');

export function withComments(feedback: string, comments: readonly LineComment[]): string {
  const inOrder = written(comments).sort(
    ({ place: a }, { place: b }) => a.cid.localeCompare(b.cid) || a.file - b.file || a.line - b.line,
  );
  return [feedback.trim(), ...inOrder.map(({ heading, text }) => `${heading}\n${text.trim()}`)].join('\n\n').trim();
}

/** Every step's diff among its children takes comments. */
export function DiffReview({ comments, children }: { comments: LineComments; children: ComponentChildren }): VNode {
  const count = written(comments.all).length;
  return (
    <CommentsContext.Provider value={comments}>
      {children}
      {count > 0 && (
        <details>
          <summary>{count === 1 ? '1 comment goes' : `${count} comments go`} with your feedback</summary>
          <Prose text={withComments('', comments.all)} />
        </details>
      )}
    </CommentsContext.Provider>
  );
}
