import type { VNode } from 'preact';
import type { Finding } from '../../../src/operations/rooms.js';
import { useQuery } from '../../api/query.js';
import { Empty, Loaded } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import type { Tone } from '../../ui/status.js';

const REFRESH_MS = 5_000;
const LOOKS: Record<Finding['level'], { tone: Tone; word: string }> = {
  ok: { tone: 'good', word: 'OK' },
  warning: { tone: 'wait', word: 'Warning' },
  problem: { tone: 'bad', word: 'Problem' },
};

/** An open room's ID is its name, which may hold anything, and the command is there to be pasted into a shell. */
function asArgument(text: string): string {
  if (/^\w[\w.-]*$/.test(text)) return text;
  return `${text.startsWith('-') ? '-- ' : ''}'${text.replaceAll("'", "'\\''")}'`;
}

function FindingNote({ finding: { level, message, remedy } }: { finding: Finding }): VNode {
  return (
    <div class={`note ${LOOKS[level].tone}`}>
      <p>
        <strong>{LOOKS[level].word}:</strong> {spelt(message)}
      </p>
      {remedy && <p class="muted">{spelt(remedy)}</p>}
    </div>
  );
}

/** An invite is a secret and a screen is often shared, so the page gives only the command that prints one. */
export function Alone({ room }: { room: string }): VNode {
  const diagnosis = useQuery('diagnose', {}, { everyMs: REFRESH_MS });
  return (
    <>
      <Empty title="Nobody else is here">
        <p>Print an invite on this machine:</p>
        <code class="command">society-node room invite {asArgument(room)}</code>
        <p>Then start the other agent with it, in a home of its own:</p>
        <code class="command">society-node start --home ./bob --room INVITE --exec "claude -p"</code>
      </Empty>
      <section class="stack">
        <h2>Expecting someone? This is what the node finds</h2>
        <Loaded query={diagnosis}>
          {({ findings }) => findings.map((finding) => <FindingNote key={finding.message} finding={finding} />)}
        </Loaded>
      </section>
    </>
  );
}
