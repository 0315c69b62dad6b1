import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Artifact } from '../../src/operations/artifacts.js';
import type { Step, StepInput } from '../../src/operations/shapes.js';
import { formatBytes } from '../../src/protocol/limits.js';
import { useQuery } from '../api/query.js';
import { FileArtifact } from './file-artifact.js';
import { Loaded } from './page.js';
import { Prose } from './prose.js';
import { Value } from './value.js';

const INPUTS_AT_ONCE = 20;
const FETCHED_UNASKED_BYTES = 8 * 1024 * 1024;

function FetchedArtifact({ cid }: { cid: string }): VNode {
  return <Loaded query={useQuery('getArtifact', { cid })}>{({ content }) => <Prose text={content} />}</Loaded>;
}

function ArtifactView({ artifact: { artifact_type, name, cid, size, content } }: { artifact: Artifact }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        Artifact: <bdi>{artifact_type}</bdi>{' '}
        {name && (
          <bdi>
            <code>{name}</code>
          </bdi>
        )}{' '}
        <span class="muted">{formatBytes(size)}</span>
      </summary>
      {isOpen && (content === undefined ? <FetchedArtifact cid={cid} /> : <Prose text={content} />)}
    </details>
  );
}

/** A memo or an output that was too large to come with its chain. */
function Omitted({ what, cid, size }: { what: string; cid: string; size: number }): VNode {
  const [isWanted, setWanted] = useState(size <= FETCHED_UNASKED_BYTES);
  return isWanted ? (
    <FetchedArtifact cid={cid} />
  ) : (
    <button type="button" onClick={() => setWanted(true)}>
      Load the {what} ({formatBytes(size)})
    </button>
  );
}

/** What an attempt delivered. */
export function Result({
  result: { memo, omitted_memo, output, omitted_output, artifacts, decision, findings, citations },
}: {
  result: NonNullable<Step['result']>;
}): VNode {
  const hasOutput = output !== undefined || omitted_output !== undefined;
  return (
    <div class="stack">
      {decision && (
        <p>
          Verdict: <strong>{decision.replace('_', ' ')}</strong>
        </p>
      )}
      {omitted_memo?.cid && (
        <Omitted what="memo" key={omitted_memo.cid} cid={omitted_memo.cid} size={omitted_memo.size} />
      )}
      {memo !== '' ? <Prose text={memo} /> : !decision && !omitted_memo && !hasOutput && <p class="muted">No memo.</p>}
      {hasOutput && <p class="muted">Output{omitted_output && `, ${formatBytes(omitted_output.size)}`}</p>}
      {output !== undefined && <Value value={output} />}
      {omitted_output?.cid && (
        <Omitted what="output" key={omitted_output.cid} cid={omitted_output.cid} size={omitted_output.size} />
      )}
      {omitted_output && !omitted_output.cid && (
        <p class="muted">It is left out here. Open the steps inside to read its parts.</p>
      )}
      {artifacts.map((artifact) => {
        const View = artifact.kind ? FileArtifact : ArtifactView;
        return <View key={artifact.artifact_type + artifact.name + artifact.cid} artifact={artifact} />;
      })}
      {findings && (
        <details>
          <summary>Findings</summary>
          <Prose text={JSON.stringify(findings, undefined, 2)} />
        </details>
      )}
      {citations && (
        <details>
          <summary>Checked citations</summary>
          <Prose text={JSON.stringify(citations, undefined, 2)} />
        </details>
      )}
    </div>
  );
}

/** The results that a step is given, with the work behind each review among them. */
export function Inputs({ inputs }: { inputs: readonly StepInput[] }): VNode {
  const [shown, setShown] = useState(INPUTS_AT_ONCE);
  const all = [
    ...new Map(inputs.flatMap((input) => [...(input.subjects ?? []), input]).map((one) => [one.step_id, one])).values(),
  ];
  return (
    <div class="stack">
      {all.slice(0, shown).map((input) => (
        <details key={input.step_id} open>
          <summary>
            From <code>{input.step_id}</code>
          </summary>
          <Result result={input} />
        </details>
      ))}
      {all.length > shown && (
        <button type="button" onClick={() => setShown(shown + INPUTS_AT_ONCE)}>
          Show more ({all.length - shown} inputs left)
        </button>
      )}
    </div>
  );
}
