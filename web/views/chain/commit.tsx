import type { VNode } from 'preact';
import { spelt } from '../../ui/prose.js';

const SHOWN_CHARS = 12;

export function Commit({ id }: { id: string }): VNode {
  return <code title={id}>{spelt(id.slice(0, SHOWN_CHARS))}</code>;
}
