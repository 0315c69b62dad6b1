import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

interface Props {
  /** The text of the button that opens it. */
  opener: string;
  title: string;
  children(close: () => void): ComponentChildren;
}

/** A button that opens a modal dialog. What the dialog holds exists only while it is open. */
export function Dialog({ opener, title, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isOpen, setOpen] = useState(false);
  useLayoutEffect(() => {
    if (isOpen) dialog.current?.showModal();
  }, [isOpen]);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        {opener}
      </button>
      {isOpen && (
        <dialog ref={dialog} class="mission-confirm" aria-label={title} onClose={() => setOpen(false)}>
          <div class="stack">
            <h2>{title}</h2>
            {children(() => dialog.current?.close())}
          </div>
        </dialog>
      )}
    </>
  );
}
