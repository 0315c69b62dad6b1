/**
 * Refuses a click that was meant for something else: one on a button that has only just appeared or moved, or that came to
 * lie under a resting pointer. The keyboard needs no guard, since the focus stays with its element.
 */

/** About how long a person takes to notice a change and hold back a click. */
const SETTLE_MS = 600;

interface Seen {
  readonly place: string;
  readonly movedAt: number;
  /** It came to the pointer, which has not left it since. */
  isUnaimed: boolean;
  readonly settling: ReturnType<typeof setTimeout>;
}

const groups = new Map<HTMLElement, Map<HTMLElement, Seen>>();
let pointer: { x: number; y: number; aimedAt: Element | null } | undefined;
let pressedAt = 0;
let lastClicked: HTMLElement | undefined;
let scrolled = { height: 0, top: 0 };
let stopWatching: (() => void) | undefined;

const buttonOf = ({ target }: Event): HTMLElement | null =>
  target instanceof Element ? target.closest('button') : null;

/**
 * Unlike its box in the viewport, this does not change when the person scrolls. The text is part of it, since a Pause that
 * has turned into Resume is another button.
 */
function placeOf(button: HTMLElement): string {
  let [left, top] = [0, 0];
  for (let box: Element | null = button; box instanceof HTMLElement; box = box.offsetParent) {
    left += box.offsetLeft;
    top += box.offsetTop;
  }
  return `${left} ${top} ${button.textContent}`;
}

function isUnderPointer(button: HTMLElement): boolean {
  const { left, right, top, bottom } = button.getBoundingClientRect();
  return pointer !== undefined && left <= pointer.x && pointer.x <= right && top <= pointer.y && pointer.y <= bottom;
}

function unsettle(buttons: Map<HTMLElement, Seen>, button: HTMLElement, isUnaimed: boolean): void {
  clearTimeout(buttons.get(button)?.settling);
  button.ariaDisabled = 'true';
  const settling = setTimeout(() => button.removeAttribute('aria-disabled'), SETTLE_MS);
  buttons.set(button, { place: placeOf(button), movedAt: performance.now(), isUnaimed, settling });
}

function measure(): void {
  const now = { height: document.documentElement.scrollHeight, top: scrollY };
  // A page that gets shorter while it is scrolled to its end moves all that is above.
  const hasSlid = now.height < scrolled.height && now.top < scrolled.top;
  scrolled = now;
  for (const [group, buttons] of groups) {
    const shown = new Set<HTMLElement>(group.inert ? [] : group.querySelectorAll('button'));
    for (const button of buttons.keys()) if (!shown.has(button)) buttons.delete(button);
    for (const button of shown) {
      const seen = buttons.get(button);
      if (!hasSlid && seen?.place === placeOf(button)) continue;
      // A confirmation appears where the person has just clicked, and is expected there.
      const isExpected = seen ? pointer?.aimedAt === button : lastClicked === group;
      unsettle(buttons, button, !isExpected && isUnderPointer(button));
    }
  }
}

function followPointer(event: PointerEvent): void {
  const { pointerType, clientX: x, clientY: y } = event;
  if (pointerType === 'touch') pointer = undefined;
  if (pointerType === 'touch' || (x === pointer?.x && y === pointer.y)) return;
  pointer = { x, y, aimedAt: buttonOf(event) };
  for (const buttons of groups.values()) {
    for (const [button, seen] of buttons) {
      seen.isUnaimed &&= button === pointer.aimedAt;
      if (seen.isUnaimed) pointer.aimedAt = null;
    }
  }
}

// From the start, since the pointer may have come to rest before a list is shown.
addEventListener('pointermove', followPointer, true);
addEventListener(
  'pointerdown',
  (event) => {
    pressedAt = performance.now();
    followPointer(event);
  },
  true,
);
addEventListener('scroll', () => Object.assign(scrolled, { top: scrollY }));

function watchLayout(): () => void {
  const [changes, sizes] = [new MutationObserver(measure), new ResizeObserver(measure)];
  const attributeFilter = ['class', 'hidden', 'inert', 'open'];
  changes.observe(document.body, { subtree: true, childList: true, characterData: true, attributeFilter });
  sizes.observe(document.body);
  return () => {
    changes.disconnect();
    sizes.disconnect();
  };
}

/** Guards the buttons in `group`, and tells `onClick` whether each click was refused. Returns how to stop. */
export function guardClicks(group: HTMLElement, onClick: (isRefused: boolean) => void): () => void {
  const buttons = new Map<HTMLElement, Seen>();
  function check(event: MouseEvent): void {
    const button = buttonOf(event);
    if (!button) return;
    measure();
    const seen = buttons.get(button);
    const isByPointer = event.detail > 0;
    const isRefused = isByPointer && (!seen || seen.isUnaimed || pressedAt < seen.movedAt + SETTLE_MS);
    onClick(isRefused);
    if (!isRefused) {
      lastClicked = group;
      return;
    }
    event.preventDefault();
    event.stopPropagation();
    // The wait starts again, or the second half of a double click would get through.
    unsettle(buttons, button, false);
  }

  groups.set(group, buttons);
  group.addEventListener('click', check, true);
  stopWatching ??= watchLayout();
  queueMicrotask(measure);
  return () => {
    group.removeEventListener('click', check, true);
    groups.delete(group);
    if (groups.size > 0) return;
    stopWatching?.();
    stopWatching = undefined;
  };
}
