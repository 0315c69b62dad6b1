/** The lookups of one check. No question is put twice, and a source that was down once is not waited for again. */
import { SocietyError } from '../../errors.js';
import type { SourceName } from '../../rules/research/policy.js';
import { holdersOf, isIssuer } from '../sources/holders.js';
import { canonicalId, withoutVersion } from '../sources/ids.js';
import type { Library } from '../sources/library.js';
import { idsOf, type SourceRecord } from '../sources/record.js';

const KNOWS_RETRACTIONS: readonly SourceName[] = ['crossref', 'pubmed'];

/** What the sources have said of one ID so far. */
export interface Dossier {
  /** Each source's own copy. They differ: Crossref seldom has the abstract that PubMed has. */
  readonly copies: SourceRecord[];
  /** Those that were asked about it and gave no answer. */
  readonly down: Set<SourceName>;
  /** Those that have answered or failed, which are not asked again. */
  readonly asked: Set<SourceName>;
  /** Whoever issues such IDs says that there is no such work. */
  isDisowned: boolean;
}

interface Question {
  readonly id: string;
  readonly source: SourceName;
  readonly askedAs: string;
}

export class Inquiry {
  readonly #dossiers = new Map<string, Dossier>();
  readonly #down = new Set<SourceName>();

  /** When `signal` aborts, every source that is still to answer counts as down. */
  constructor(
    private readonly library: Library,
    private readonly allowed: readonly SourceName[],
    private readonly gathered: ReadonlyMap<string, SourceRecord>,
    private readonly signal: AbortSignal,
  ) {}

  dossierOf(id: string): Dossier {
    const known = this.#dossiers.get(id);
    if (known) return known;
    const copies = this.library.remembered(id, this.allowed);
    const asked = new Set(copies.flatMap(({ sources }) => sources));
    const dossier = { copies, asked, down: new Set<SourceName>(), isDisowned: false };
    this.#dossiers.set(id, dossier);
    return dossier;
  }

  /** Asks source after source, in batches, until `isSettled` holds for each ID or no source is left to ask. */
  async pursue(ids: readonly string[], isSettled: (id: string) => boolean): Promise<void> {
    for (;;) {
      const questions = ids.flatMap((id) => this.#nextQuestion(id, isSettled(id)) ?? []);
      if (questions.length === 0) return;
      const putTo = (name: SourceName) =>
        this.#put(
          name,
          questions.filter(({ source }) => source === name),
        );
      await Promise.all([...new Set(questions.map(({ source }) => source))].map(putTo));
    }
  }

  #nextQuestion(id: string, isSettled: boolean): Question | undefined {
    const { copies, asked, isDisowned } = this.dossierOf(id);
    const isVetted = copies.some(({ sources }) => sources.some((name) => KNOWS_RETRACTIONS.includes(name)));
    if (isDisowned || (isSettled && isVetted)) return undefined;
    // A gathered record only suggests where to ask: the answer must itself bear the ID.
    const hint = this.gathered.get(id);
    const otherIds = [...copies, ...(hint ? [hint] : [])]
      .flatMap(idsOf)
      .filter((other) => canonicalId(other) === other && withoutVersion(other) !== withoutVersion(id));
    return [id, ...otherIds]
      .flatMap((askedAs) => holdersOf(askedAs, this.allowed).map((source) => ({ id, source, askedAs })))
      .find(({ source }) => !asked.has(source) && (!isSettled || KNOWS_RETRACTIONS.includes(source)));
  }

  async #put(source: SourceName, questions: Question[]): Promise<void> {
    const answers = await this.#answers(
      source,
      questions.map(({ askedAs }) => askedAs),
    );
    for (const [at, { id, askedAs }] of questions.entries()) {
      const dossier = this.dossierOf(id);
      const record = answers?.[at];
      const sameWork = new Set([id, ...dossier.copies.flatMap(idsOf)]);
      dossier.asked.add(source);
      if (!answers) dossier.down.add(source);
      else if (!record) dossier.isDisowned = askedAs === id && isIssuer(source, id) && dossier.copies.length === 0;
      else if (askedAs === id || idsOf(record).some((other) => sameWork.has(other))) dossier.copies.push(record);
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
      // One malformed ID spoils a batch, so the halves are asked for apart.
      const middle = Math.ceil(ids.length / 2);
      const first = await this.#answers(source, ids.slice(0, middle));
      const second = await this.#answers(source, ids.slice(middle));
      return first && second && [...first, ...second];
    }
  }
}
