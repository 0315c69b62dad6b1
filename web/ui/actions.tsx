import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { guardClicks } from './click-guard.js';
import './actions.css';

/** What became of an entry that is still shown though it is over. The `Actions` inside it give way to this text. */
export const Outcome = createContext<string | undefined>(undefined);

/** Lets the element grow but not shrink, so that what is below it stays put. Returns how to stop. */
function keepHeight(element: HTMLElement): () => void {
  const sizes = new ResizeObserver(() => {
    element.style.minHeight = `${element.getBoundingClientRect().height}px`;
  });
  const reset = (): void => void element.style.removeProperty('min-height');
  sizes.observe(element);
  addEventListener('resize', reset);
  return () => {
    sizes.disconnect();
    removeEventListener('resize', reset);
  };
}

/** Buttons that must not get a click that was meant for something else. A `note` takes their place, and keeps its size. */
export function Actions({ note, children }: { note?: string; children: ComponentChildren }): VNode {
  const outcome = useContext(Outcome);
  const text = outcome ?? note;
  const isCovered = text !== undefined;
  const root = useRef<HTMLDivElement>(null);
  const controls = useRef<HTMLDivElement>(null);
  const status = useRef<HTMLParagraphElement>(null);
  const hasFocus = useRef(false);
  const [isRefused, setRefused] = useState(false);

  useLayoutEffect(() => keepHeight(root.current as HTMLElement), []);
  useLayoutEffect(() => guardClicks(controls.current as HTMLElement, setRefused), []);
  useLayoutEffect(() => {
    // A button that is disabled or hidden drops the focus to the body, from where Tab would start at the top.
    const isElsewhere = document.activeElement !== document.body && !controls.current?.contains(document.activeElement);
    if (isCovered && hasFocus.current && !isElsewhere) status.current?.focus({ preventScroll: true });
  }, [isCovered]);

  return (
    <div ref={root} class="guarded">
      <div
        ref={controls}
        class="guarded-controls"
        inert={isCovered}
        onFocusIn={() => {
          hasFocus.current = true;
        }}
        onFocusOut={({ relatedTarget }) => {
          hasFocus.current = relatedTarget === null;
        }}
      >
        {outcome === undefined && children}
      </div>
      {isCovered && (
        <p ref={status} tabIndex={-1} role="status" class={`note ${outcome ? 'idle' : 'wait'}`}>
          {text}
        </p>
      )}
      {isRefused && !isCovered && (
        <p class="note wait refused" role="alert">
          Nothing was done: this had just appeared or moved. Check it, and click again.
        </p>
      )}
    </div>
  );
}
