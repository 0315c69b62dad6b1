import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Step, StepInput } from '../../src/operations/shapes.js';
import { formatBytes } from '../../src/protocol/limits.js';
import { useQuery } from '../api/query.js';
import { ArtifactView, FETCHED_UNASKED_BYTES } from './artifact/artifact.js';
import { fileOf } from './artifact/content.js';
import { Loaded } from './page.js';
import { Prose, spelt } from './prose.js';
import { CopyAndSave } from './save.js';
import { Value } from './value.js';

const INPUTS_AT_ONCE = 20;

function FetchedArtifact({ cid }: { cid: string }): VNode {
  return <Loaded query={useQuery('getArtifact', { cid })}>{({ content }) => <Prose text={content} />}</Loaded>;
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

const fetched = (cid: string) => async (): Promise<string> => (await fileOf(cid)).text();

interface Props {
  result: NonNullable<Step['result']>;
  /** Of the files that it is saved as, without the extension. */
  name?: string;
  /** Set if it is another step's input, which is to be read or reviewed and has no buttons to take it away. */
  from?: string;
}

/** What an attempt delivered. */
export function Result({ result, name = 'result', from }: Props): VNode {
  const { memo, omitted_memo, output, omitted_output, artifacts, decision, findings, citations } = result;
  const wholeMemo = omitted_memo?.cid ? fetched(omitted_memo.cid) : memo;
  const wholeOutput = omitted_output?.cid
    ? fetched(omitted_output.cid)
    : output !== undefined && (async () => JSON.stringify(output, undefined, 2));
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
      {from === undefined && wholeMemo && <CopyAndSave text={wholeMemo} name={`${name}.md`} />}
      {hasOutput && <p class="muted">Output{omitted_output && `, ${formatBytes(omitted_output.size)}`}</p>}
      {output !== undefined && <Value value={output} />}
      {omitted_output?.cid && (
        <Omitted what="output" key={omitted_output.cid} cid={omitted_output.cid} size={omitted_output.size} />
      )}
      {omitted_output && !omitted_output.cid && (
        <p class="muted">It is left out here. Open the steps inside to read its parts.</p>
      )}
      {from === undefined && wholeOutput && <CopyAndSave text={wholeOutput} name={`${name}.json`} what="output" />}
      {artifacts.map((artifact) => (
        <ArtifactView key={artifact.artifact_type + artifact.name + artifact.cid} artifact={artifact} stepId={from} />
      ))}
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
            From <code>{spelt(input.step_id)}</code>
          </summary>
          <Result result={input} from={input.step_id} />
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
