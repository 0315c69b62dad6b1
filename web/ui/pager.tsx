import type { VNode } from 'preact';

interface Props {
  /** Counts from 0. */
  page: number;
  /** Unset if the total is unknown, and it is only known whether there is a next page. */
  pages?: number;
  hasNext: boolean;
  onTurn(page: number): void;
}

export function Pager({ page, pages, hasNext, onTurn }: Props): VNode | null {
  if (page === 0 && !hasNext) return null;
  const turnTo = (next: number) => () => {
    onTurn(next);
    // The pager is at the foot of the list, so move the focus to where the new page begins.
    document.querySelector('h1')?.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  return (
    <div class="row">
      <button type="button" disabled={page === 0} onClick={turnTo(page - 1)}>
        Previous
      </button>
      <span class="muted" role="status">
        Page {page + 1}
        {pages !== undefined && ` of ${pages.toLocaleString('en')}`}
      </span>
      <button type="button" disabled={!hasNext} onClick={turnTo(page + 1)}>
        Next
      </button>
    </div>
  );
}
