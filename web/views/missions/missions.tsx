import type { VNode } from 'preact';
import { Page } from '../../ui/page.js';

export function Missions(): VNode {
  return <Page title="Missions" />;
}
