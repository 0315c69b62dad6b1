/** Compares each claim's citations and quotations with what the sources returned. */

import type { SourceName } from '../../mission-kinds/research.js';
import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import { mergeCopies } from '../sources/merge.js';
import type { SourceRecord } from '../sources/record.js';
import { resolversOf } from '../sources/resolvers.js';
import { type Cited, type Claim, excerpt } from './claims.js';
import type { Lookups } from './lookups.js';
import { holdsQuotation, placeOf } from './places.js';
import { isTitleOf } from './titles.js';

export interface CitationReport {
  readonly citations: CheckedCitation[];
  /** Each names a finding and what is wrong with it. */
  readonly problems: string[];
}

interface Verdict {
  readonly status: CheckedCitation['status'];
  readonly record?: SourceRecord;
  /** Each completes "Card 1 cites ID, ...". */
  readonly faults: string[];
}

const merged = ([copy, ...copies]: SourceRecord[]): SourceRecord | undefined => copy && mergeCopies([copy, ...copies]);

function placesIn(record: SourceRecord, quotes: readonly string[]): Pick<CheckedCitation, 'places'> {
  const places = quotes.flatMap((quote) => {
    const place = placeOf(record, quote);
    return place ? { quote, place } : [];
  });
  return places.length > 0 ? { places } : {};
}

export class Judge {
  constructor(
    private readonly allowed: readonly SourceName[],
    private readonly gathered: ReadonlyMap<string, SourceRecord>,
    private readonly lookups: Lookups,
  ) {}

  /** Whether the records fetched so far confirm every title and quotation that the claim takes from this work. */
  isConfirmed(claim: Claim, cited: Cited): boolean {
    const { copies } = this.lookups.stateOf(cited.id);
    const allCopies = claim.cited.flatMap(({ id }) => this.lookups.stateOf(id).copies);
    return this.#confirms(copies, cited) && claim.passages.every((passage) => this.#contain(allCopies, passage));
  }

  /** With no lookups, only the policy's sources are enforced. */
  sourcesOnly(claim: Claim): CitationReport {
    return this.#report(claim, (cited) => ({ status: 'unchecked', faults: this.#outsidePolicy(cited) }));
  }

  /** Evidence that names no work may quote any that the result cites. */
  inFull(claim: Claim, citedInResult: readonly Cited[]): CitationReport {
    const { citations, problems } = this.#report(claim, (cited) => this.#verdict(claim, cited));
    const needsId = claim.card !== undefined || (claim.isEvidence && claim.passages.length === 0);
    if (needsId && claim.cited.length === 0) {
      return { citations, problems: [`${claim.label} cites nothing. Give the ID of the record that it rests on.`] };
    }
    const records = (claim.cited.length > 0 ? claim.cited : citedInResult).flatMap(({ id }) => this.#evidenceFor(id));
    const invented = claim.passages.filter((passage) => !this.#contain(records, passage));
    const faults = invented.map(
      (passage) => `${claim.label} quotes ${excerpt(passage)}, which is in no source that it cites.`,
    );
    return { citations, problems: [...problems, ...faults] };
  }

  #report({ label, card, cited, passages }: Claim, verdictOf: (cited: Cited) => Verdict): CitationReport {
    const verdicts = cited.map((one) => ({ id: one.id, quotes: one.quotes, ...verdictOf(one) }));
    return {
      citations: verdicts.map(({ id, quotes, status, record }) => ({
        ...(card !== undefined && { card }),
        id,
        status,
        ...(record && {
          title: record.title,
          authors: record.authors,
          year: record.year,
          doi: record.doi,
          url: record.url,
          ...placesIn(record, [...quotes, ...passages]),
        }),
      })),
      problems: verdicts.flatMap(({ id, faults }) => faults.map((fault) => `${label} cites ${id}, ${fault}.`)),
    };
  }

  #outsidePolicy({ id, isId }: Cited): string[] {
    if (!isId) return ["which is not a DOI, an arXiv ID, a PMID or a record's ID"];
    const isAllowed =
      resolversOf(id, this.allowed).length > 0 || this.gathered.has(id) || this.lookups.stateOf(id).copies.length > 0;
    return isAllowed ? [] : [`which is outside this mission's sources (${this.allowed.join(', ')})`];
  }

  #verdict(claim: Claim, cited: Cited): Verdict {
    const outside = this.#outsidePolicy(cited);
    if (outside.length > 0) return { status: cited.isId ? 'unchecked' : 'not_found', faults: outside };

    const { copies, down, isDeniedByIssuer } = this.lookups.stateOf(cited.id);
    const evidence = this.#evidenceFor(cited.id);
    const records = this.isConfirmed(claim, cited) ? copies : evidence;
    const isRetracted = evidence.some(({ retracted }) => retracted);
    const record = merged(records);
    const silent = [...down].join(' and ');
    if (!record && (isDeniedByIssuer || down.size === 0))
      return { status: 'not_found', faults: ['which was not found'] };
    if (!record) {
      return {
        status: 'unchecked',
        faults: [`which is not among the gathered records, and ${silent} could not be asked`],
      };
    }

    const wrongTitle = cited.titles.find((title) => !records.some((copy) => isTitleOf(title, copy)));
    const unheard = down.size > 0 ? `, as far as can be told without ${silent}` : '';
    const faults = [
      ...(wrongTitle ? [`as ${excerpt(wrongTitle)}, but its title is ${excerpt(record.title, 200)}`] : []),
      ...(isRetracted && !claim.admitsRetraction ? ['which has been retracted. Say so, or leave it out'] : []),
      ...cited.quotes
        .filter((quote) => !this.#contain(records, quote))
        .map((quote) => `but the quotation ${excerpt(quote)} is not in it${unheard}`),
    ];
    const standing = records.length > copies.length ? 'unchecked' : 'verified';
    return { status: wrongTitle ? 'mismatched' : isRetracted ? 'retracted' : standing, record, faults };
  }

  /** The sources' own copies, and the gathered record only if a source that it came from could not be asked. */
  #evidenceFor(id: string): SourceRecord[] {
    const { copies, down, isDeniedByIssuer } = this.lookups.stateOf(id);
    const standIn = this.gathered.get(id);
    return standIn?.sources.some((name) => down.has(name)) && !isDeniedByIssuer ? [...copies, standIn] : copies;
  }

  #confirms(records: SourceRecord[], { titles, quotes }: Cited): boolean {
    return (
      records.length > 0 &&
      titles.every((title) => records.some((record) => isTitleOf(title, record))) &&
      quotes.every((quote) => this.#contain(records, quote))
    );
  }

  #contain(records: readonly SourceRecord[], quotation: string): boolean {
    return records.some((record) => holdsQuotation(record, quotation));
  }
}
