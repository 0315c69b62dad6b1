import type { VNode } from 'preact';
import { Page } from '../../ui/page.js';

export function Knowledge(): VNode {
  return <Page title="Knowledge" />;
}
