/** What a reader takes from a file, before it becomes a record. */
import { SocietyError } from '../../../errors.js';
import type { Anchor, Place } from '../place.js';
import type { SourceRecord } from '../record.js';

export const MAX_TEXT_MIB = 8;

export interface Metadata {
  readonly title?: string;
  readonly authors?: string[];
  /** Holds the year, and starts with YYYY-MM-DD if the day is known. */
  readonly date?: string;
  /** As the file writes it. */
  readonly doi?: string;
  readonly venue?: string;
}

export interface Content extends Metadata {
  /** Trimmed and in NFC. */
  readonly text: string;
  readonly format: SourceRecord['format'];
  readonly anchors: Anchor[];
  readonly abstract?: string;
  /** Of an entry in a bibliography. */
  readonly key?: string;
}

export interface ReadOptions {
  readonly extension: string;
  /** Reports a part of the file that is left out while the rest is read. */
  readonly skip: (reason: string) => void;
}

export type Reader = (bytes: Buffer, options: ReadOptions) => Content | Content[] | Promise<Content | Content[]>;

export const NEEDS_PASSWORD = 'it needs a password';
/** Of the reasons why a file is not read, only these say what its text is now. */
export const NO_TEXT = { empty: 'it is empty', markupOnly: 'it has no text' };

export const unreadable = (reason: string): SocietyError => new SocietyError('invalid_input', reason);

/** Builds a text piece by piece, and notes where in the file each piece came from. */
export class PlacedText {
  #text = '';
  #lastPlace = '';
  readonly #anchors: Anchor[] = [];

  add(piece: string, place: Place, separator = '\n\n'): void {
    const text = piece.normalize('NFC').trim();
    if (!text) return;
    if (this.#text) this.#text += separator;
    // Lines are counted on from an anchor, so a piece with a line always needs its own.
    if (place.line || JSON.stringify(place) !== this.#lastPlace)
      this.#anchors.push({ at: this.#text.length, ...place });
    this.#lastPlace = JSON.stringify(place);
    this.#text += text;
    if (this.#text.length > MAX_TEXT_MIB * 2 ** 20)
      throw new SocietyError('too_large', `its text is over ${MAX_TEXT_MIB} MiB`);
  }

  as(format: Content['format']): Content {
    return { text: this.#text, format, anchors: this.#anchors };
  }
}
