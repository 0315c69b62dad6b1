/**
 * A pool's index as bytes: the words of every card, and as much of each result's card as filters and links need. So a
 * search after a restart reads only the cards that it returns.
 */
import type { Job } from '../../job.js';
import { joinSections, splitSections } from '../../search/sections.js';
import { WordIndex } from '../../search/word-index.js';
import type { WrittenCard } from './cards.js';
import type { TextIndex } from './text-index.js';

const CARDS_PER_PAGE = 128;

/** A card that was added by hand is in memory with its author's log, so its ID is enough. */
type Row =
  | [id: string]
  | [
      id: string,
      shared: number,
      type: WrittenCard['type'],
      tags: WrittenCard['tags'],
      links?: NonNullable<WrittenCard['links']>,
    ];
/** What the cards of one result have in common. */
type Shared = Pick<WrittenCard, 'author' | 'created_at' | 'source'>;

export interface SavedPage {
  readonly words: WordIndex;
  readonly ids: readonly string[];
  /** Those that came from results. */
  readonly cards: readonly WrittenCard[];
}

type ReadCard = (id: string) => WrittenCard;

/** Its getters read the rest of it when that is first needed. A spread would lose them. */
class SavedCard implements WrittenCard {
  readonly author: string;
  readonly created_at: number;
  readonly source: WrittenCard['source'];
  #whole: WrittenCard | undefined;

  constructor(
    readonly id: string,
    readonly type: WrittenCard['type'],
    readonly tags: WrittenCard['tags'],
    readonly links: WrittenCard['links'],
    { author, created_at, source }: Shared,
    private readonly read: ReadCard,
  ) {
    this.author = author;
    this.created_at = created_at;
    this.source = source;
  }

  get title(): WrittenCard['title'] {
    return this.#rest().title;
  }

  get content(): string {
    return this.#rest().content;
  }

  get confidence(): number {
    return this.#rest().confidence;
  }

  get citations(): WrittenCard['citations'] {
    return this.#rest().citations;
  }

  #rest(): WrittenCard {
    this.#whole ??= this.read(this.id);
    return this.#whole;
  }
}

function pageOf(cards: readonly WrittenCard[]): Uint8Array {
  const shared = new Map<string, number>();
  const rows = cards.map(({ id, type, tags, links, author, created_at, source }): Row => {
    if (!source) return [id];
    const json = JSON.stringify({ author, created_at, source } satisfies Shared);
    const at = shared.get(json) ?? shared.size;
    shared.set(json, at);
    return links ? [id, at, type, tags, links] : [id, at, type, tags];
  });
  return new TextEncoder().encode(`[[${[...shared.keys()]}],${JSON.stringify(rows)}]`);
}

/** The pool as it is when the job starts. */
export function* packPool(text: TextIndex): Job<Uint8Array> {
  const { cards, words } = yield* text.pack();
  const pages: Uint8Array[] = [];
  for (let at = 0; at < cards.length; at += CARDS_PER_PAGE) {
    pages.push(pageOf(cards.slice(at, at + CARDS_PER_PAGE)));
    yield;
  }
  return joinSections([words, ...pages]);
}

/** Gives nothing for bytes of another format. The caller must have checked that they are undamaged. */
export function unpackPool(bytes: Uint8Array, read: ReadCard): Iterable<SavedPage> | undefined {
  const [first, ...pages] = splitSections(bytes) ?? [];
  const words = first && WordIndex.fromBytes(first);
  return words && pagesIn(words, pages, read);
}

function* pagesIn(words: WordIndex, pages: readonly Uint8Array[], read: ReadCard): Generator<SavedPage> {
  for (const page of pages) {
    const [shared, rows]: [Shared[], Row[]] = JSON.parse(new TextDecoder().decode(page));
    const cards = rows
      .filter((row) => row.length !== 1)
      .map(([id, at, type, tags, links]) => new SavedCard(id, type, tags, links, shared[at] as Shared, read));
    yield { words, ids: rows.map(([id]) => id), cards };
  }
}
