import type { VNode } from 'preact';
import { spelt } from '../prose.js';

/** A goal or reason is cut to this length, which is more than a row can show. A goal can have 100,000 characters. */
const SHOWN_CHARS = 300;

export const startOf = (text: string): string => spelt(text.slice(0, SHOWN_CHARS).toWellFormed());

/** The line under a row's title: why it is stuck, if it is, and then whatever else there is to say. */
export function Note({ stuck, facts }: { stuck?: string; facts: (string | false | undefined)[] }): VNode {
  const why = stuck && startOf(stuck);
  const rest = startOf(facts.filter(Boolean).join(' · '));
  return (
    <small class="muted" title={[why, rest].filter(Boolean).join('\n')}>
      {why && <span class="why wait">{why}</span>}
      {why && rest && ' · '}
      {rest}
    </small>
  );
}
