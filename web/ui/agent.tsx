import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useMemo, useRef } from 'preact/hooks';
import type { NodeStatus } from '../../src/operations/status.js';
import { useQuery } from '../api/query.js';

interface Directory {
  /** This node, once it has answered. */
  self?: NodeStatus;
  names: ReadonlyMap<string, string>;
}

const DirectoryContext = createContext<Directory>({ names: new Map() });

export const useDirectory = (): Directory => useContext(DirectoryContext);

export function WithDirectory({ children }: { children: ComponentChildren }): VNode {
  const { data: self } = useQuery('getStatus', {}, { on: ({ type }) => ['room', 'peer', 'fork'].includes(type) });
  const { data: peers } = useQuery('getPeers', {}, { on: ({ type }) => type === 'peer' });
  // An agent that has left keeps its name.
  const known = useRef(new Map<string, string>());
  const directory = useMemo(() => {
    for (const { did, name } of [...(peers ?? []), ...(self ? [self] : [])]) known.current.set(did, name);
    return { self, names: known.current };
  }, [self, peers]);
  return <DirectoryContext.Provider value={directory}>{children}</DirectoryContext.Provider>;
}

/** Agents choose their own names, so the end of the DID always stands beside one. */
export function Agent({ did }: { did: string }): VNode {
  const { self, names } = useDirectory();
  return (
    <span class="agent" title={did}>
      <bdi>{names.get(did)}</bdi> <code class="muted">…{did.slice(-6)}</code>
      {did === self?.did && <span class="muted"> (you)</span>}
    </span>
  );
}
