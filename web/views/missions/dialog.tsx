import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

type Content = (close: () => void) => ComponentChildren;

/** A modal dialog, which is open for as long as it is rendered. */
export function Modal(props: { class: string; label: string; onClose(): void; children: Content }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class={props.class} aria-label={props.label} onClose={props.onClose}>
      <div class="stack">{props.children(() => dialog.current?.close())}</div>
    </dialog>
  );
}

interface Props {
  /** The text of the button that opens it. */
  opener: string;
  title: string;
  children: Content;
}

/** A button that opens a modal dialog. What the dialog holds exists only while it is open. */
export function Dialog({ opener, title, children }: Props): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        {opener}
      </button>
      {isOpen && (
        <Modal class="mission-confirm" label={title} onClose={() => setOpen(false)}>
          {(close) => (
            <>
              <h2>{title}</h2>
              {children(close)}
            </>
          )}
        </Modal>
      )}
    </>
  );
}
