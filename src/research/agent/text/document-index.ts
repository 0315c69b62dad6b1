/** The terms of long documents' passages and of what surrounds each, and where each passage stands. */
import { byRecord, type Passage } from './passages.js';
import { compoundsIn, stemsOf, wordPairsOf } from './words.js';

export interface Terms {
  /** In the order of first use. */
  readonly counts: Map<string, number>;
  length: number;
}

interface Wording {
  readonly stems: readonly string[];
  readonly text: Terms;
  readonly wordPairs: ReadonlySet<string>;
  /** A paragraph may have a heading of its own after its section's. */
  readonly headings: readonly Terms[];
  /** The title and every heading above it. */
  readonly context: Terms;
}

export interface Place extends Wording {
  readonly passage: Passage;
  readonly paragraph: Terms;
  readonly document: Terms;
  /** It is the first prose there. */
  readonly opensSection: boolean;
  /** How many passages come before it there. */
  readonly inSection: number;
  readonly inDocument: number;
  /** Its document's, from 0. */
  readonly rank: number;
}

export interface DocumentIndex {
  readonly places: readonly Place[];
  /** The stems of the words that the passages have. */
  readonly written: ReadonlySet<string>;
  readonly averageLength: Record<'paragraph' | 'document', number>;
}

/** Kept because each of a cycle's questions ranks the same passages. */
const knownWordings = new WeakMap<Passage, Wording>();

const noTerms = (): Terms => ({ counts: new Map(), length: 0 });

function add(total: Terms, { counts, length }: Terms): void {
  for (const [term, count] of counts) total.counts.set(term, (total.counts.get(term) ?? 0) + count);
  total.length += length;
}

/** "Log in" also counts as "login". */
function termsIn(text: string, stems = stemsOf(text)): Terms {
  const counts = new Map<string, number>();
  for (const term of [...stems, ...compoundsIn(text).map(({ whole }) => whole)])
    counts.set(term, (counts.get(term) ?? 0) + 1);
  return { counts, length: stems.length };
}

function wordingOf(passage: Passage, termsOnce: (text: string) => Terms): Wording {
  const { text, heading, section, record } = passage;
  const stems = stemsOf(text);
  const wording = {
    stems,
    text: termsIn(text, stems),
    wordPairs: wordPairsOf(text),
    headings: heading.split(', ').map(termsOnce),
    context: termsOnce([record.title, ...(section?.headings ?? []), heading].join('\n')),
  };
  knownWordings.set(passage, wording);
  return wording;
}

function placesIn(ofRecord: readonly Passage[], rank: number): Place[] {
  const repeated = new Map<string, Terms>();
  const termsOnce = (text: string): Terms =>
    repeated.get(text) ?? (repeated.set(text, termsIn(text)).get(text) as Terms);
  const document = noTerms();
  const places: Place[] = [];
  let hasProse = false;
  for (const [inDocument, passage] of ofRecord.entries()) {
    const wording = knownWordings.get(passage) ?? wordingOf(passage, termsOnce);
    const last = places.at(-1);
    const before = last?.passage.section === passage.section ? last : undefined;
    const paragraph = before?.passage.paragraph === passage.paragraph ? before.paragraph : noTerms();
    add(paragraph, wording.text);
    add(document, wording.text);
    if (!before) hasProse = false;
    const opensSection = !hasProse && !passage.kind;
    if (opensSection) hasProse = true;
    const inSection = before ? before.inSection + 1 : 0;
    places.push({ ...wording, passage, paragraph, document, opensSection, inSection, inDocument, rank });
  }
  return places;
}

/** `passages` are in the order of their records' search rank. */
export function indexOf(passages: readonly Passage[]): DocumentIndex {
  const places = byRecord(passages).flatMap(placesIn);
  const length = places.reduce((total, { text }) => total + text.length, 0);
  const averageOf = (part: 'paragraph' | 'document'): number =>
    length / new Set(places.map((place) => place[part])).size;
  return {
    places,
    written: new Set(places.flatMap(({ stems }) => stems)),
    averageLength: { paragraph: averageOf('paragraph'), document: averageOf('document') },
  };
}
