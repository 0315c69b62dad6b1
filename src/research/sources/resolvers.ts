import type { SourceName } from '../../mission-kinds/research.js';
import { type IdKind, kindOf } from './ids.js';

const RESOLVERS: Record<IdKind, readonly SourceName[]> = {
  doi: ['crossref', 'pubmed', 'semantic-scholar'],
  arxiv: ['arxiv', 'semantic-scholar'],
  pmid: ['pubmed', 'semantic-scholar'],
  s2: ['semantic-scholar'],
  file: ['files'],
};

/** The allowed sources that can look up a canonical ID, in the order in which to ask them. */
export function resolversOf(id: string, allowed: readonly SourceName[]): SourceName[] {
  return (RESOLVERS[kindOf(id)] ?? []).filter((name) => allowed.includes(name));
}

/**
 * Whether a source's "no such record" is authoritative. For a DOI it never is, as Crossref is one registry of several.
 */
export const isIssuer = (name: SourceName, id: string): boolean =>
  kindOf(id) !== 'doi' && RESOLVERS[kindOf(id)][0] === name;
