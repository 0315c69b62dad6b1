import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import './prose.css';

/** A memo can be 64 MiB, which no browser lays out in good time. */
const CHARS_AT_FIRST = 4_000;
const CHARS_PER_CLICK = 200_000;
/** Control characters but tab and line ends, and the marks that reorder or hide text. */
const UNSEEN = /[^\P{Cc}\t\n\r]|\p{Default_Ignorable_Code_Point}/u;
/** Invisible characters that are kept: emoji variation selectors, and the joiners that emoji and some scripts need. */
const SHAPING = [
  /(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]|\ufe0f(?=\u20e3)/u,
  /(?<=\p{Extended_Pictographic}(?:\ufe0f|\p{Emoji_Modifier})?)\u200d(?=\p{Extended_Pictographic})/u,
  /(?<=[\p{Script=Arabic}\u0900-\u0dff])[\u200c\u200d]/u,
];
const TO_SPELL = new RegExp(`(?:${UNSEEN.source})(?<!${SHAPING.map(({ source }) => source).join('|')})`, 'gu');

export const speltCharacter = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/**
 * Spells out characters that are invisible or disguise other text: an approver must see all that an agent will read.
 */
export function spelt(text: string): string {
  return text.replace(TO_SPELL, speltCharacter);
}

/** Text from the room, exactly as it is. */
export function Prose({ text, spell = spelt }: { text: string; spell?(text: string): string }): VNode {
  const [shown, setShown] = useState(CHARS_AT_FIRST);
  const left = text.length - shown;
  return (
    <div class="prose">
      <pre>{spell(text.slice(0, shown).toWellFormed())}</pre>
      {left > 0 && (
        <button type="button" onClick={() => setShown(shown + CHARS_PER_CLICK)}>
          Show more ({left.toLocaleString('en')} characters left)
        </button>
      )}
    </div>
  );
}
