import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { Link, Route, Router, Switch, useLocation } from 'wouter-preact';
import { useConnection } from './api/connection.js';
import { useQuery } from './api/query.js';
import { usePath } from './state/address.js';
import { Agent, useDirectory, WithDirectory } from './ui/agent.js';
import { Empty } from './ui/page.js';
import { Agents } from './views/agents/agents.js';
import { changesInbox } from './views/approvals/freshness.js';
import { ApprovalHistory } from './views/approvals/history.js';
import { Inbox } from './views/approvals/inbox.js';
import { Chains } from './views/chains/chains.js';
import { Knowledge } from './views/knowledge/knowledge.js';
import { Missions } from './views/missions/missions.js';
import { ConnectionNotes, SignedOut } from './views/sign-in.js';

const SECTIONS = [
  ['/', 'Inbox'],
  ['/chains', 'Chains'],
  ['/missions', 'Missions'],
  ['/agents', 'Agents'],
  ['/knowledge', 'Knowledge'],
] as const;

function Bar({ waiting }: { waiting: number }): VNode {
  const [location] = useLocation();
  const { self } = useDirectory();
  const [path, section] = SECTIONS.findLast(([start]) => location.startsWith(start)) ?? SECTIONS[0];
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ''}${section} · society-node`;
  }, [waiting, section]);
  return (
    <header class="bar">
      <span class="brand">
        <img src="/assets/icon.svg" alt="" width="20" height="20" /> society-node
      </span>
      <nav aria-label="Sections">
        {SECTIONS.map(([href, label]) => (
          <Link key={href} href={href} aria-current={href === path ? 'page' : undefined}>
            {label} {href === '/' && waiting > 0 && <span class="count">{waiting}</span>}
          </Link>
        ))}
      </nav>
      {self && <Agent did={self.did} />}
    </header>
  );
}

function Sections(): VNode {
  const { self } = useDirectory();
  const waiting = useQuery('countInbox', {}, { on: changesInbox, everyMs: 10_000, inBackground: true });
  return (
    <>
      <Bar waiting={waiting.data?.count ?? 0} />
      <main>
        <ConnectionNotes />
        {self?.problems.map((problem) => (
          <p key={problem} class="note wait">
            {problem}
          </p>
        ))}
        <Switch>
          <Route path="/" component={Inbox} />
          <Route path="/approvals" component={ApprovalHistory} />
          <Route path="/chains/*?" component={Chains} />
          <Route path="/missions/*?" component={Missions} />
          <Route path="/agents" component={Agents} />
          <Route path="/knowledge/*?" component={Knowledge} />
          <Route>
            <Empty title="There is no such page" />
          </Route>
        </Switch>
      </main>
    </>
  );
}

export function App(): VNode {
  const connection = useConnection();
  if (connection.status === 'signed_out') return <SignedOut why={connection.why} />;
  return (
    <Router hook={usePath}>
      <WithDirectory>
        <Sections />
      </WithDirectory>
    </Router>
  );
}
