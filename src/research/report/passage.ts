/** A cited passage within the text around it, as the mission read it. Any member of the room can ask. */
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import { decodeJson } from '../../protocol/codec.js';
import { RECORDS } from '../agent/artifacts.js';
import { unlessMissing } from '../agent/history.js';
import { placeOf, spansIn } from '../citations/places.js';
import type { Span } from '../citations/quotations.js';
import { idsOf } from '../sources/record.js';
import { labelOf } from './citations.js';
import type { CitedPassage, ReportCitation } from './data.js';

const CONTEXT_CHARS = 600;
/** How much further the text goes on, so as not to cut a word. */
const WORD_CHARS = 40;

function excerptOf(text: string, spans: readonly Span[]): CitedPassage['parts'] {
  const from = Math.max(0, (spans[0]?.start ?? 0) - CONTEXT_CHARS);
  const to = (spans.at(-1)?.end ?? 0) + CONTEXT_CHARS;
  const start = from - (/\S*$/.exec(text.slice(Math.max(0, from - WORD_CHARS), from))?.[0].length ?? 0);
  const end = to + (/^\S*/.exec(text.slice(to, to + WORD_CHARS))?.[0].length ?? 0);
  const cuts = [start, ...spans.flatMap((span) => [span.start, span.end]), end];
  return cuts
    .slice(1)
    .map((cut, at) => {
      const opening = at === 0 && start > 0 ? '… ' : '';
      const closing = cut === end && end < text.trimEnd().length ? ' …' : '';
      return { text: (opening + text.slice(cuts[at], cut) + closing).toWellFormed(), isQuoted: at % 2 === 1 };
    })
    .filter((part) => part.text !== '');
}

/** Rejects with `not_found` if the text was pruned or never kept, and with `unavailable` if no member in reach has it. */
export async function citedPassage(
  client: SocietyClient,
  { records: cid, id, quote = '' }: Pick<ReportCitation, 'records' | 'id' | 'quote'>,
): Promise<CitedPassage> {
  const artifact = cid === undefined ? undefined : await unlessMissing(client.getArtifact(cid));
  if (!artifact) {
    throw new SocietyError(
      'not_found',
      `This node no longer has the text of ${id}: the cycle that read it was pruned.`,
    );
  }
  const record = decodeJson(RECORDS.schema, artifact.content)?.find((one) => idsOf(one).includes(id));
  if (!record)
    throw new SocietyError('not_found', `The cycle that cites ${id} did not gather it, so its text was not kept.`);
  return {
    title: record.title,
    label: labelOf(id, placeOf(record, quote)),
    parts: excerptOf(record.text ?? record.abstract, spansIn(record, quote)),
  };
}
