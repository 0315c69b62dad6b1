import type { VNode } from 'preact';
import { Route, Switch } from 'wouter-preact';
import { ChainView } from '../chain/chain.js';
import { ChainList } from './list.js';
import { Summon } from './summon.js';

export function Chains(): VNode {
  return (
    <Switch>
      <Route path="/chains/new" component={Summon} />
      <Route path="/chains/:id">{({ id }) => <ChainView key={id} id={id} />}</Route>
      <Route component={ChainList} />
    </Switch>
  );
}
