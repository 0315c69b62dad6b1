/** The lookups of one citation check. None is repeated, and a source that was down once is not asked again. */
import { SocietyError } from '../../errors.js';
import type { SourceName } from '../../mission-kinds/research.js';
import { canonicalId, withoutVersion } from '../sources/ids.js';
import type { Library } from '../sources/library.js';
import { idsOf, type SourceRecord } from '../sources/record.js';
import { isIssuer, resolversOf } from '../sources/resolvers.js';

const KNOWS_RETRACTIONS: readonly SourceName[] = ['crossref', 'pubmed'];

/** What the sources have said of one ID so far. */
export interface LookupState {
  /** Each source's own copy. They differ: Crossref seldom has the abstract that PubMed has. */
  readonly copies: SourceRecord[];
  /** The sources that were asked and gave no answer. */
  readonly down: Set<SourceName>;
  /** The sources that have answered or failed, which are not asked again. */
  readonly asked: Set<SourceName>;
  /** The registry that issues this kind of ID says that there is no such work. */
  isDeniedByIssuer: boolean;
}

interface Lookup {
  readonly id: string;
  readonly source: SourceName;
  readonly askedAs: string;
}

export class Lookups {
  readonly #states = new Map<string, LookupState>();
  readonly #down = new Set<SourceName>();

  /** When `signal` aborts, every source that is still to answer counts as down. `isAfresh` bypasses the cache. */
  constructor(
    private readonly library: Library,
    private readonly allowed: readonly SourceName[],
    private readonly gathered: ReadonlyMap<string, SourceRecord>,
    private readonly signal: AbortSignal,
    private readonly options: { readonly isAfresh?: boolean } = {},
  ) {}

  stateOf(id: string): LookupState {
    const known = this.#states.get(id);
    if (known) return known;
    const copies = this.options.isAfresh ? [] : this.library.remembered(id, this.allowed);
    const asked = new Set(copies.flatMap(({ sources }) => sources));
    const state = { copies, asked, down: new Set<SourceName>(), isDeniedByIssuer: false };
    this.#states.set(id, state);
    return state;
  }

  /** Asks source after source, in batches, until `isSettled` holds for each ID or no source is left to ask. */
  async resolve(ids: readonly string[], isSettled: (id: string) => boolean): Promise<void> {
    for (;;) {
      const pending = ids.flatMap((id) => this.#nextLookup(id, isSettled(id)) ?? []);
      if (pending.length === 0) return;
      const askSource = (name: SourceName) =>
        this.#ask(
          name,
          pending.filter(({ source }) => source === name),
        );
      await Promise.all([...new Set(pending.map(({ source }) => source))].map(askSource));
    }
  }

  #nextLookup(id: string, isSettled: boolean): Lookup | undefined {
    const { copies, asked, isDeniedByIssuer } = this.stateOf(id);
    const isRetractionKnown = copies.some(({ sources }) => sources.some((name) => KNOWS_RETRACTIONS.includes(name)));
    if (isDeniedByIssuer || (isSettled && isRetractionKnown)) return undefined;
    // A gathered record only suggests where to ask: the answer must itself bear the ID.
    const hint = this.gathered.get(id);
    const otherIds = [...copies, ...(hint ? [hint] : [])]
      .flatMap(idsOf)
      .filter((other) => canonicalId(other) === other && withoutVersion(other) !== withoutVersion(id));
    return [id, ...otherIds]
      .flatMap((askedAs) => resolversOf(askedAs, this.allowed).map((source) => ({ id, source, askedAs })))
      .find(({ source }) => !asked.has(source) && (!isSettled || KNOWS_RETRACTIONS.includes(source)));
  }

  async #ask(source: SourceName, pending: Lookup[]): Promise<void> {
    const answers = await this.#answers(
      source,
      pending.map(({ askedAs }) => askedAs),
    );
    for (const [at, { id, askedAs }] of pending.entries()) {
      const state = this.stateOf(id);
      const record = answers?.[at];
      const sameWork = new Set([id, ...state.copies.flatMap(idsOf)]);
      state.asked.add(source);
      if (!answers) state.down.add(source);
      else if (!record) state.isDeniedByIssuer = askedAs === id && isIssuer(source, id) && state.copies.length === 0;
      else if (askedAs === id || idsOf(record).some((other) => sameWork.has(other))) state.copies.push(record);
    }
  }

  /** Undefined if the source is down. */
  async #answers(source: SourceName, ids: string[]): Promise<(SourceRecord | undefined)[] | undefined> {
    if (this.#down.has(source)) return undefined;
    try {
      return await this.library.ask(source, ids, this.signal);
    } catch (error) {
      if (!(error instanceof SocietyError && error.code === 'invalid_input')) {
        this.#down.add(source);
        return undefined;
      }
      if (ids.length === 1) return [undefined];
      // One malformed ID fails the whole batch, so each half is retried separately.
      const middle = Math.ceil(ids.length / 2);
      const first = await this.#answers(source, ids.slice(0, middle));
      const second = await this.#answers(source, ids.slice(middle));
      return first && second && [...first, ...second];
    }
  }
}
