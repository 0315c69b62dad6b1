import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';

interface Props {
  summary: ComponentChildren;
  isOpenAtFirst?: boolean;
  children: ComponentChildren;
}

/** Its children are drawn, and so fetch what they need, only while it is open. */
export function Fold({ summary, isOpenAtFirst = false, children }: Props): VNode {
  const [isOpen, setOpen] = useState(isOpenAtFirst);
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
