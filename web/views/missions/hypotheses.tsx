import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { MissionInfo } from '../../../src/operations/missions.js';
import type { Checkpoint } from '../../../src/rules/mission/checkpoint.js';
import { confidencePercent } from '../../../src/views/confidence-text.js';
import { useQuery } from '../../api/query.js';
import { setParams, useParam } from '../../state/address.js';
import { Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { ConfidencePlot, LOOKS, type Point, type Series, Swatch } from './confidence-plot.js';
import { Evidence } from './evidence.js';

const ROWS_AT_ONCE = 50;

const confidenceIn = ({ hypotheses }: Checkpoint, id: string): number | undefined =>
  hypotheses.find((hypothesis) => hypothesis.id === id)?.confidence;

function pointsOf(checkpoints: readonly Checkpoint[], id: string): Point[] {
  return checkpoints.flatMap((checkpoint) => {
    const confidence = confidenceIn(checkpoint, id);
    return confidence === undefined ? [] : { cycle: checkpoint.cycle, confidence };
  });
}

function Figures({ checkpoints, series }: { checkpoints: readonly Checkpoint[]; series: Series[] }): VNode {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  return (
    <details>
      <summary>The plot as a table</summary>
      <table aria-label="Confidence by cycle">
        <thead>
          <tr>
            <th>Cycle</th>
            {series.map(({ id }) => (
              <th key={id} class="breakable">
                {spelt(id)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {checkpoints
            .slice(-shown)
            .reverse()
            .map((checkpoint) => (
              <tr key={checkpoint.cycle}>
                <th scope="row">{checkpoint.cycle}</th>
                {series.map(({ id }) => {
                  const confidence = confidenceIn(checkpoint, id);
                  return <td key={id}>{confidence === undefined ? '–' : confidencePercent(confidence)}</td>;
                })}
              </tr>
            ))}
        </tbody>
      </table>
      {checkpoints.length > shown && (
        <button type="button" onClick={() => setShown(shown + ROWS_AT_ONCE)}>
          Show earlier cycles
        </button>
      )}
    </details>
  );
}

/** What a mission believes, and how its confidence has moved. The list is also the plot's legend. */
export function Hypotheses({ mission: { id: missionId, hypotheses } }: { mission: MissionInfo }): VNode {
  const { data: checkpoints, error } = useQuery(
    'listCheckpoints',
    { id: missionId },
    { on: (event) => event.type === 'mission' && event.id === missionId },
  );
  const [opened] = useParam('hypothesis');
  // One slot for each line style, so that a line keeps its style when another is taken off the plot.
  const [chosen, choose] = useState<(string | undefined)[]>();
  const plotted = LOOKS.map(
    (_, look) => hypotheses.find(({ id }, at) => (chosen ? id === chosen[look] : at === look))?.id,
  );
  const series = useMemo(
    () =>
      plotted.flatMap((id, look) => (id === undefined ? [] : { id, look, points: pointsOf(checkpoints ?? [], id) })),
    [checkpoints, ...plotted],
  );
  const freeLook = plotted.indexOf(undefined);
  const isCrowded = hypotheses.length > LOOKS.length;
  const [first, last] = [checkpoints?.[0], checkpoints?.at(-1)];

  if (hypotheses.length === 0)
    return <p class="muted">None yet. Those that steps report are plotted here at the end of each cycle.</p>;
  return (
    <>
      {!checkpoints && <Problem error={error} />}
      {checkpoints?.length === 0 && <p class="muted">Confidence is plotted once the first cycle has ended.</p>}
      {first && last && <ConfidencePlot series={series} first={first.cycle} last={last.cycle} />}
      {last && isCrowded && <p class="muted">Tick up to {LOOKS.length} to plot.</p>}
      <ul class="hypotheses">
        {hypotheses.map(({ id, statement, status, confidence }) => {
          const look = plotted.indexOf(id);
          return (
            <li key={id}>
              {last && (
                <span class="key">
                  {isCrowded && (
                    <input
                      type="checkbox"
                      aria-label={`Plot ${id}`}
                      checked={look >= 0}
                      disabled={look < 0 && freeLook < 0}
                      onChange={() => choose(look < 0 ? plotted.with(freeLook, id) : plotted.with(look, undefined))}
                    />
                  )}
                  {look >= 0 && <Swatch look={look} />}
                </span>
              )}
              <p>
                <code>{spelt(id)}</code> {spelt(statement)}
              </p>
              <span class="unbroken">
                <span class="muted">{status}</span> <strong>{confidencePercent(confidence)}</strong>
              </span>
              <button
                type="button"
                aria-label={`Evidence on ${id}`}
                aria-expanded={id === opened}
                onClick={() => setParams({ hypothesis: id === opened ? undefined : id, evidence: undefined })}
              >
                Evidence
              </button>
              {id === opened && <Evidence missionId={missionId} id={id} />}
            </li>
          );
        })}
      </ul>
      {checkpoints && last && <Figures checkpoints={checkpoints} series={series} />}
    </>
  );
}
