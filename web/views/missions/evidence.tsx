/** A hypothesis's verdict, and the evidence behind it. */
import type { VNode } from 'preact';
import type { ReportEvidence, ReportHypothesis } from '../../../src/research/report/data.js';
import { verdictText, WHY_WITHDRAWN } from '../../../src/research/report/evidence-text.js';
import { confidencePercent } from '../../../src/views/confidence-text.js';
import { Loaded } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import type { Tone } from '../../ui/status.js';
import { PassageButton } from './markdown.js';
import { WithPassages } from './passage.js';
import { useReport } from './use-report.js';

const TONES: Record<ReportHypothesis['verdict'], Tone> = {
  supported: 'good',
  contradicted: 'bad',
  mixed: 'wait',
  none: 'idle',
};

function remarkOn({ stance, withdrawn, isCounted, isByWording, by }: ReportEvidence): string {
  const remarks = [
    withdrawn && `Was ${stance}, but ${WHY_WITHDRAWN[withdrawn]}.`,
    !withdrawn && !isCounted && 'Not counted, since its study counts already.',
    isByWording && 'Matched by its wording alone.',
    by && `Judged by ${by}.`,
  ];
  return remarks.filter(Boolean).join(' ');
}

function Side({ name, tone, pieces }: { name: string; tone: Tone; pieces: ReportEvidence[] }): VNode {
  return (
    <section class={`note ${tone} stack`} aria-label={name}>
      <h3>{name}</h3>
      {pieces.length === 0 && <div class="muted">None.</div>}
      {pieces.map((piece, at) => (
        <div key={at}>
          <div>{spelt(piece.text)}</div>
          <small>
            {piece.citation && (
              <PassageButton citationKey={piece.citation.key}>{spelt(piece.citation.label)}</PassageButton>
            )}{' '}
            <span class="muted">{spelt(remarkOn(piece))}</span>
          </small>
        </div>
      ))}
    </section>
  );
}

function Weighed({ hypothesis }: { hypothesis: ReportHypothesis }): VNode {
  const { verdict, confidence, before, evidence } = hypothesis;
  const on = (side: string) => evidence.filter(({ stance, withdrawn }) => stance === side && !withdrawn);
  const withdrawn = evidence.filter((piece) => piece.withdrawn);
  return (
    <>
      <div>
        <span class={`badge ${TONES[verdict]}`}>{verdictText(hypothesis)}</span> Confidence{' '}
        {confidencePercent(confidence)}
        {before && before.confidence !== confidence && `, from ${confidencePercent(before.confidence)} a cycle earlier`}
        .
      </div>
      <div class="evidence-sides">
        <Side name="For" tone="good" pieces={on('for')} />
        <Side name="Against" tone="bad" pieces={on('against')} />
      </div>
      {withdrawn.length > 0 && <Side name="Withdrawn" tone="idle" pieces={withdrawn} />}
    </>
  );
}

export function Evidence({ missionId, id }: { missionId: string; id: string }): VNode {
  const report = useReport(missionId);
  return (
    <section class="evidence stack" aria-label={`Evidence on ${id}`}>
      <Loaded query={report}>
        {({ data }) => {
          const hypothesis = data.hypotheses.find((one) => one.id === id);
          return (
            <WithPassages data={data} param="evidence">
              {hypothesis ? <Weighed hypothesis={hypothesis} /> : <p class="muted">Loading…</p>}
            </WithPassages>
          );
        }}
      </Loaded>
    </section>
  );
}
