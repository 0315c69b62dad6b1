/** A citation's passage, marked in the text around it. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { citationsIn } from '../../../src/research/report/cited.js';
import type { CitedPassage, ReportCitation, ReportData } from '../../../src/research/report/data.js';
import { WHY_WITHDRAWN } from '../../../src/research/report/evidence-text.js';
import { useQuery } from '../../api/query.js';
import { useParam } from '../../state/address.js';
import { spelt } from '../../ui/prose.js';
import { cardRoute } from '../knowledge/route.js';
import { Modal } from './dialog.js';
import { OpenPassage, WebLink } from './markdown.js';

/** Stands in for the passage where its surroundings cannot be shown. */
function QuotationAlone({ quote, why }: { quote?: string; why: string }): VNode {
  return (
    <>
      <p class="note wait">{spelt(why)}</p>
      {quote && <blockquote class="passage-text">{spelt(quote)}</blockquote>}
    </>
  );
}

function Excerpt({ passage: { parts, label }, citation }: { passage: CitedPassage; citation: ReportCitation }): VNode {
  const text = useRef<HTMLQuoteElement>(null);
  useEffect(() => text.current?.querySelector('mark')?.scrollIntoView({ block: 'nearest' }), []);
  const { quote } = citation;
  const isMarked = parts.some(({ isQuoted }) => isQuoted);
  if (parts.length === 0) return <QuotationAlone quote={quote} why="Its source gave no text or abstract." />;
  return (
    <>
      {quote && !isMarked && <QuotationAlone quote={quote} why="The text that was read does not hold these words." />}
      <p class="muted">
        {isMarked ? 'As the mission read it' : 'The opening of the work, as the mission read it'}
        {label !== citation.label && `, at ${spelt(label)}`}:
      </p>
      <blockquote ref={text} class="passage-text">
        {parts.map((part, at) => (part.isQuoted ? <mark key={at}>{spelt(part.text)}</mark> : spelt(part.text)))}
      </blockquote>
    </>
  );
}

function KeptPassage({ citation, records }: { citation: ReportCitation; records: string }): VNode {
  const { id, quote } = citation;
  // Another member may have to supply the text.
  const { data, error } = useQuery('getCitedPassage', { records, id, quote }, { on: ({ type }) => type === 'peer' });
  if (data) return <Excerpt passage={data} citation={citation} />;
  return error ? <QuotationAlone quote={quote} why={error.message} /> : <p class="muted">Loading…</p>;
}

function Cited({ data: { references, findings }, citation }: { data: ReportData; citation: ReportCitation }): VNode {
  const { key, reference, link = '', quote, records, withdrawn, isPruned } = citation;
  const { title, authors = [], year } = references[reference - 1] ?? {};
  const finding = findings.find(({ citations }) => citations.some((one) => one.key === key));
  const whyMissing = isPruned
    ? 'This node has pruned the cycle that read it, so the text around the quotation is gone.'
    : 'This node has no copy of the text that was read.';
  return (
    <>
      <p>
        {title && <cite>{spelt(title)}</cite>}{' '}
        <span class="muted">{spelt([...authors, year ?? []].flat().join(', '))}</span>
      </p>
      {withdrawn && <p class="note bad">Withdrawn: {WHY_WITHDRAWN[withdrawn]}.</p>}
      {records ? (
        <KeptPassage key={key} citation={citation} records={records} />
      ) : (
        <QuotationAlone quote={quote} why={whyMissing} />
      )}
      <p class="row">
        {link.includes(':') && <WebLink href={link}>{spelt(link)}</WebLink>}
        {finding && <Link href={cardRoute(finding.card_id)}>Open the card of finding {finding.number}</Link>}
      </p>
    </>
  );
}

function Passage(props: { data: ReportData; citationKey: string; onClose(): void }): VNode {
  const { data, citationKey, onClose } = props;
  const same = citationsIn(data).filter(({ key }) => key === citationKey);
  // Several cycles can cite the same words, and only some of them may be pruned.
  const citation = same.find(({ records }) => records) ?? same[0];
  return (
    <Modal class="passage" label="Cited passage" onClose={onClose}>
      {(close) => (
        <>
          <div class="page-head">
            <h2>{citation ? spelt(citation.label) : 'No such citation'}</h2>
            <button type="button" onClick={close}>
              Close
            </button>
          </div>
          {citation ? (
            <Cited data={data} citation={citation} />
          ) : (
            <p>
              This report does not cite that passage. Its finding may have been retracted, or be from a later cycle.
            </p>
          )}
        </>
      )}
    </Modal>
  );
}

interface Props {
  data: ReportData;
  /** The parameter of the address that holds the open citation. */
  param: string;
  children: ComponentChildren;
}

/** Lets each `PassageButton` among its children open its passage. */
export function WithPassages({ data, param, children }: Props): VNode {
  const [key, open] = useParam(param);
  return (
    <OpenPassage.Provider value={open}>
      {children}
      {key && <Passage data={data} citationKey={key} onClose={() => open('', { replace: true })} />}
    </OpenPassage.Provider>
  );
}
