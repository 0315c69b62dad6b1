/** A room's card index from loading to saving: what it starts from, when it stays in memory, and when a save is due. */
import type { Did } from '../../identity/did.js';
import type { Job } from '../../job.js';
import type { CardIndex, Update } from '../../rules/knowledge/card-index.js';
import { packPool, unpackPool } from '../../rules/knowledge/saved-pool.js';
import type { Self } from '../shared/self.js';
import type { CardJournal } from './card-journal.js';
import type { ResultCard, ResultCards } from './result-cards.js';

/** An index is saved when this many cards have changed, or this share of those that were saved if that is more. */
const FEWEST_CHANGES_TO_SAVE = 500;
const SHARE_OF_CHANGES_TO_SAVE = 0.05;
const LEAST_SHARE_RESTORED = 0.75;

/** Gives the bytes of a file, unless it is missing or damaged. */
type ReadFile = (file: string) => Promise<Uint8Array | undefined>;

/** What is known of one loaded index. */
interface Contents {
  /** The leaders whose cards it has taken in, and those whose cards it has left out. */
  readonly trusted: Set<Did>;
  readonly untrusted: Set<Did>;
  /** How many of its slots a file holds, or a save has tried to write. */
  savedSlots: number;
  /** How many came from a file. */
  restoredSlots: number;
}

export interface PackedIndex {
  readonly bytes: Uint8Array;
  /** Call once the file would survive a power cut. */
  markSaved(file: string): void;
}

export class PoolIndex {
  #loaded: { readonly index: CardIndex; readonly contents: Contents } | undefined;
  #isKept = false;
  #savedCards: number;
  /** How many cards have come or gone since a save was last tried. */
  #changes: number;
  #saving: Promise<void> | undefined;

  constructor(
    private readonly self: Pick<Self, 'trusts'>,
    private readonly journal: CardJournal,
    private readonly results: ResultCards,
    /** Makes an index of the cards of results, and gives it what the agents' own docs hold. */
    private readonly create: (stored: Promise<Iterable<Update>>) => CardIndex,
  ) {
    const { saved, position } = journal;
    this.#savedCards = saved?.cards ?? 0;
    this.#changes = position - (saved?.position ?? 0);
  }

  /** Whether it stays in memory. One that was loaded only to be saved does not. */
  get isKept(): boolean {
    return this.#isKept;
  }

  /** Whether much of the loaded index had to be built, and did not come from a file. */
  get wasBuilt(): boolean {
    const { index, contents } = this.#loaded ?? {};
    return (contents?.restoredSlots ?? 0) < LEAST_SHARE_RESTORED * (index?.text.slotCount ?? 0);
  }

  get isSaveDue(): boolean {
    const loaded = this.#loaded;
    const unsaved = Math.max(this.#changes, loaded ? loaded.index.text.slotCount - loaded.contents.savedSlots : 0);
    return unsaved >= Math.max(FEWEST_CHANGES_TO_SAVE, SHARE_OF_CHANGES_TO_SAVE * this.#savedCards);
  }

  load(readFile: ReadFile, { keep }: { keep: boolean }): CardIndex {
    this.#isKept ||= keep;
    if (this.#loaded && this.#fitsTrust(this.#loaded.contents)) return this.#loaded.index;
    const contents = { trusted: new Set<Did>(), untrusted: new Set<Did>(), savedSlots: 0, restoredSlots: 0 };
    this.#loaded = { index: this.create(this.#stored(readFile, contents)), contents };
    return this.#loaded.index;
  }

  unloadUnlessKept(): void {
    if (!this.#isKept) this.#loaded = undefined;
  }

  update(updates: Iterable<Update>, changedCards = 0): void {
    this.#loaded?.index.update(updates);
    this.#changes += changedCards;
  }

  resultChanged(id: string, card: ResultCard | undefined): void {
    this.update(this.#loaded ? [this.#placing(id, card, this.#loaded.contents)] : [], 1);
  }

  /** Runs one `save` at a time. Whatever comes of it, the next is due only after more changes. */
  saveIfDue(save: () => Promise<void>): Promise<void> | undefined {
    if (this.#saving || !this.isSaveDue) return this.#saving;
    this.#changes = 0;
    this.#saving = save().finally(() => {
      this.#saving = undefined;
    });
    return this.#saving;
  }

  /** Gives nothing if a change of trust has replaced the index, which then lacks the latest changes. */
  *pack(index: CardIndex): Job<PackedIndex | undefined> {
    yield* index.catchUp({ withText: true });
    if (this.#loaded?.index !== index) return undefined;
    const { contents } = this.#loaded;
    const saved = {
      position: this.journal.position,
      cards: index.catalogue.cards.size,
      trusted: [...contents.trusted],
      untrusted: [...contents.untrusted],
    };
    contents.savedSlots = index.text.slotCount;
    this.#savedCards = saved.cards;
    this.#changes = 0;
    return { bytes: yield* packPool(index.text), markSaved: (file) => this.journal.markSaved({ ...saved, file }) };
  }

  /** The saved index and the changes since. If that is of no use, every card of every result. */
  async #stored(readFile: ReadFile, contents: Contents): Promise<Iterable<Update>> {
    const { saved } = this.journal;
    const unsaved = saved ? this.journal.unsaved() : [];
    const bytes = saved && this.#fitsTrust(saved) && (await readFile(saved.file));
    const pages = bytes && unpackPool(bytes, (id) => this.#readSaved(id));
    if (!saved || !pages) {
      const cards = await this.results.all();
      this.#changes = Math.max(this.#changes, cards.length);
      return updatesOf([], cards, (card) => this.#placing(card.id, card, contents));
    }
    contents.savedSlots = saved.cards;
    contents.restoredSlots = saved.cards;
    for (const leader of saved.trusted) contents.trusted.add(leader);
    for (const leader of saved.untrusted) contents.untrusted.add(leader);
    return updatesOf(pages, unsaved, (id) => this.#placing(id, this.results.get(id), contents));
  }

  #readSaved(id: string): ResultCard {
    const card = this.results.get(id);
    if (!card) throw new Error(`${id} has left the pool.`);
    return card;
  }

  #fitsTrust({ trusted, untrusted }: Record<'trusted' | 'untrusted', Iterable<Did>>): boolean {
    const trusts = (leader: Did): boolean => this.self.trusts(leader);
    return [...trusted].every(trusts) && ![...untrusted].some(trusts);
  }

  #placing(id: string, card: ResultCard | undefined, { trusted, untrusted }: Contents): Update {
    const counts = card && this.self.trusts(card.leader);
    if (card) (counts ? trusted : untrusted).add(card.leader);
    return { id, card: counts ? card : undefined };
  }
}

function* updatesOf<Item>(
  first: Iterable<Update>,
  items: Iterable<Item>,
  place: (item: Item) => Update,
): Generator<Update> {
  yield* first;
  for (const item of items) yield place(item);
}
