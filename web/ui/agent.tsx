import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import { shortDid } from '../../src/identity/names.js';
import type { NodeStatus } from '../../src/operations/status.js';
import { useQuery } from '../api/query.js';
import { spelt } from './prose.js';

interface Directory {
  /** This node, once it has answered. */
  self?: NodeStatus;
  /** By DID, with hidden characters spelt out. Agents that are away or removed are in it too. */
  names: ReadonlyMap<string, string>;
}

const DirectoryContext = createContext<Directory>({ names: new Map() });

export const useDirectory = (): Directory => useContext(DirectoryContext);

export function WithDirectory({ children }: { children: ComponentChildren }): VNode {
  // Some of its warnings end with no event.
  const { data: self } = useQuery(
    'getStatus',
    {},
    { on: ({ type }) => ['room', 'peer', 'fork'].includes(type), everyMs: 15_000 },
  );
  const { data: agents } = useQuery('listNames', {}, { on: ({ type }) => type === 'peer' || type === 'room' });
  const directory = useMemo(
    () => ({ self, names: new Map(agents?.map(({ did, name }) => [did, spelt(name)])) }),
    [self, agents],
  );
  return <DirectoryContext.Provider value={directory}>{children}</DirectoryContext.Provider>;
}

/** Spelt as `agentLabel` spells it in the daemon's messages and in reports. */
export function Agent({ did }: { did: string }): VNode {
  const { self, names } = useDirectory();
  const name = names.get(did);
  return (
    <span class="agent" title={did}>
      {name && <bdi>{name}</bdi>}
      <span class="muted">{name ? ` (${shortDid(did)})` : shortDid(did)}</span>
      {did === self?.did && <span class="muted"> · you</span>}
    </span>
  );
}
