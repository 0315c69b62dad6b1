import type { VNode } from 'preact';
import { useQuery } from '../../api/query.js';
import { Loaded, Page } from '../../ui/page.js';

export function ChainView({ id }: { id: string }): VNode {
  return <Loaded query={useQuery('getChain', { chain_id: id })}>{({ goal }) => <Page title={goal} />}</Loaded>;
}
