import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import './prose.css';

/** A memo can be 64 MiB, which no browser lays out in good time. */
const CHARS_AT_FIRST = 4_000;
const CHARS_PER_CLICK = 200_000;
/** Control characters but tab and line ends, and the marks that reorder or hide text. */
const UNSEEN = /[^\P{Cc}\t\n\r]|[\u200b\u202a-\u202e\u2060-\u2069\u{e0000}-\u{e007f}]/gu;

/** What would not show, or would disguise what does, is spelt out: an approver must see all that an agent will read. */
export function spelt(text: string): string {
  return text.replace(UNSEEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Text from the room, exactly as it is. */
export function Prose({ text }: { text: string }): VNode {
  const [shown, setShown] = useState(CHARS_AT_FIRST);
  const left = text.length - shown;
  return (
    <div class="prose">
      <pre>{spelt(text.slice(0, shown).toWellFormed())}</pre>
      {left > 0 && (
        <button type="button" onClick={() => setShown(shown + CHARS_PER_CLICK)}>
          Show more ({left.toLocaleString('en')} characters left)
        </button>
      )}
    </div>
  );
}
