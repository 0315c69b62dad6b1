import type { Anchor } from '../place.js';
import type { SourceRecord } from '../record.js';

/** The text and metadata read from a file, before they become a record. */
export interface Content {
  /** Trimmed and in NFC. */
  readonly text: string;
  readonly format: SourceRecord['format'];
  readonly anchors: Anchor[];
  readonly title?: string;
  readonly authors?: string[];
  /** Starts with the year. */
  readonly date?: string;
}
