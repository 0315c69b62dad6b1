import type { VNode } from 'preact';
import { Page } from '../../ui/page.js';

export function Agents(): VNode {
  return <Page title="Agents" />;
}
