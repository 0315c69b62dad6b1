import type { VNode } from 'preact';
import { Page } from '../../ui/page.js';

export function Chains(): VNode {
  return <Page title="Chains" />;
}
