import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Query } from '../api/query.js';
import { spelt } from './prose.js';

interface Parent {
  children?: ComponentChildren;
}

/** A view, with its heading. `children` come below it, and `actions` beside it. */
export function Page({ title, actions, children }: Parent & { title: string; actions?: ComponentChildren }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  // Changing the view loads no page, so move the focus to the heading for keyboard and screen reader users.
  useEffect(() => {
    if (!document.activeElement?.closest('main')) heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <>
      <header class="page-head">
        <h1 ref={heading} tabIndex={-1} title={title}>
          {title}
        </h1>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export function Problem({ error }: { error?: Error }): VNode | null {
  return error ? (
    <p class="note bad" role="alert">
      {spelt(error.message)}
    </p>
  ) : null;
}

export function Empty({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Shows the last answer for as long as there is one. The banner tells of a lost connection. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children(data: Data): ComponentChildren;
}): VNode {
  if (query.data !== undefined) return <>{children(query.data)}</>;
  return query.error ? <Problem error={query.error} /> : <p class="muted">Loading…</p>;
}
