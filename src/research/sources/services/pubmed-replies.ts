import { z } from 'zod';
import type { Reply } from '../http/exchange.js';
import { jsonOf, unexpected } from '../http/service.js';
import { identifiers } from '../ids.js';
import type { SourceRecord } from '../record.js';
import { all, type Element, rootOf, textAt, textOf } from './markup.js';
import { TITLE_MARK } from './retraction-marks.js';

const RETRACTED_PUBLICATION = 'D016441';

const searchSchema = z.object({
  error: z.string().optional(),
  esearchresult: z
    .object({ ERROR: z.string().optional(), count: z.string().optional(), idlist: z.array(z.string()).optional() })
    .optional(),
});

/** Only `error` is shown, since the rest of such a reply echoes the caller's key or address. */
function failureOf(reply: Reply, detail?: string): Error {
  return unexpected(reply, detail || jsonOf(searchSchema, reply.text)?.error);
}

/** Reads either form of an esearch reply. A failed search looks much like one with no hits. */
export function readSearch(reply: Reply): { total: number; pmids: string[] } {
  const xml = rootOf(reply.text, 'eSearchResult');
  // An error's text may hold a raw line break, which JSON forbids.
  const { ERROR, count, idlist } = xml
    ? { ERROR: textAt(xml, 'ERROR'), count: textAt(xml, 'Count'), idlist: all(xml, 'IdList/Id').map(textOf) }
    : (jsonOf(searchSchema, reply.text.replace(/[\r\n\t]/g, ' '))?.esearchresult ?? {});
  if (ERROR || reply.status !== 200 || !count || !idlist) throw failureOf(reply, ERROR);
  return { total: Number(count), pmids: idlist };
}

const having = (elements: Element[], attribute: string, value: string): Element[] =>
  elements.filter(({ attribs }) => attribs[attribute] === value);

function authorsOf(article: Element | undefined): string[] {
  return all(article, 'AuthorList')
    .filter(({ attribs }) => attribs.Type !== 'editors')
    .flatMap((list) => all(list, 'Author'))
    .filter(({ attribs }) => attribs.ValidYN !== 'N')
    .map(
      (author) =>
        textAt(author, 'CollectiveName') || `${textAt(author, 'ForeName')} ${textAt(author, 'LastName')}`.trim(),
    );
}

function abstractOf(article: Element | undefined): string {
  return all(article, 'Abstract/AbstractText')
    .map((part) => {
      const label = part.attribs.Label;
      return label && label !== 'UNLABELLED' ? `${label}: ${textOf(part)}` : textOf(part);
    })
    .join('\n');
}

function isRetracted(citation: Element | undefined, article: Element | undefined): boolean {
  const types = [...all(article, 'PublicationTypeList/PublicationType'), ...all(article, 'PublicationType')];
  const linksAs = (type: string): boolean =>
    having(all(citation, 'CommentsCorrectionsList/CommentsCorrections'), 'RefType', type).length > 0;
  return (
    types.some((type) => type.attribs.UI === RETRACTED_PUBLICATION || textOf(type) === 'Retracted Publication') ||
    linksAs('RetractionIn') ||
    (TITLE_MARK.test(textAt(article, 'ArticleTitle')) && !linksAs('RetractionOf'))
  );
}

function dayAt(date: Element | undefined): string | undefined {
  const day = ['Year', 'Month', 'Day'].map((part) => textAt(date, part).padStart(2, '0')).join('-');
  return /^\d{4}-\d\d-\d\d$/.test(day) ? day : undefined;
}

function recordOf(entry: Element): SourceRecord {
  const [book] = all(entry, 'BookDocument');
  const citation = book ?? all(entry, 'MedlineCitation')[0];
  const article = book ?? all(citation, 'Article')[0];
  const [data] = all(entry, book ? 'PubmedBookData' : 'PubmedData');
  const pmid = textAt(citation, 'PMID');
  if (!pmid) throw new Error('an article of its reply has no PMID');

  const [doi] = [
    ...having([...all(data, 'ArticleIdList/ArticleId'), ...all(book, 'ArticleIdList/ArticleId')], 'IdType', 'doi'),
    ...having(all(article, 'ELocationID'), 'EIdType', 'doi'),
  ];
  const [published] = all(article, book ? 'Book/PubDate' : 'Journal/JournalIssue/PubDate');
  const year = /\d{4}/.exec(textAt(published, 'Year') || textAt(published, 'MedlineDate'))?.[0];
  const venue = textAt(article, book ? 'Book/BookTitle' : 'Journal/Title');
  return {
    ...identifiers(`pmid:${pmid}`, [textOf(doi)]),
    title: textAt(article, 'ArticleTitle') || (book ? venue : textAt(article, 'VernacularTitle')),
    abstract: abstractOf(article),
    authors: authorsOf(article),
    year: year ? Number(year) : undefined,
    date: dayAt(having(all(data, 'History/PubMedPubDate'), 'PubStatus', 'entrez')[0]),
    venue: venue || undefined,
    url: `https://pubmed.ncbi.nlm.nih.gov/${pmid}/`,
    retracted: isRetracted(citation, article),
    sources: ['pubmed'],
  };
}

export function readArticles(reply: Reply): SourceRecord[] {
  const set = rootOf(reply.text, 'PubmedArticleSet');
  if (!set || reply.status !== 200) throw failureOf(reply, textAt(rootOf(reply.text, 'eFetchResult'), 'ERROR'));
  return [...all(set, 'PubmedArticle'), ...all(set, 'PubmedBookArticle')].map(recordOf);
}
