import type { VNode } from 'preact';
import { speltCharacter } from '../prose.js';

/** More than in prose: to a compiler, a joiner, a carriage return or an unusual space can change the meaning. */
const UNSEEN = /((?:[^\P{Cc}\t\n]|[^\P{Z} ]|[\p{Cf}\p{Default_Ignorable_Code_Point}])+)/u;

const speltRun = (run: string): string => [...run].map(speltCharacter).join('');

export const speltCode = (text: string): string => text.toWellFormed().replace(new RegExp(UNSEEN, 'gu'), speltRun);

/** Tabs and line ends are usual in code, but not in a path. */
export const onOneLine = (path: string): string => path.replace(/[\t\n]/g, speltCharacter);

/** A line of code or a path. What is spelt out is marked, so that it differs from an escape that the author typed. */
export function Code({ text }: { text: string }): VNode {
  const parts = text.toWellFormed().split(UNSEEN);
  return (
    <code dir="ltr">{parts.map((part, at) => (at % 2 === 0 ? part : <mark key={at}>{speltRun(part)}</mark>))}</code>
  );
}
