/** Hands the daemon's events to whatever in this tab listens for them. */
import type { EventMessage, Hello } from '../../src/api/wire.js';

export type { EventMessage };

interface Listener {
  hear(event: EventMessage): void;
  inBackground?: boolean;
  hasMissed?: boolean;
}

const listeners = new Set<Listener>();
let hello: Hello | undefined;

export const lastHello = (): Hello | undefined => hello;

/**
 * A `hello` means that anything may have been missed. It begins each connection. In a hidden tab, a listener that is
 * not `inBackground` hears nothing, and gets a `hello` when the tab is shown.
 */
export function onEvent(hear: Listener['hear'], { inBackground }: Pick<Listener, 'inBackground'> = {}): () => void {
  const listener = { hear, inBackground };
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Whether a call that has failed may succeed after this event. */
export const mayMend = ({ type }: EventMessage): boolean => ['peer', 'leader', 'room'].includes(type);

export function dispatch(event: EventMessage): void {
  if (event.type === 'hello') hello = event;
  for (const listener of listeners) {
    if (document.hidden && !listener.inBackground) listener.hasMissed = true;
    else listener.hear(event);
  }
}

document.addEventListener('visibilitychange', () => {
  if (document.hidden || !hello) return;
  for (const listener of listeners) {
    if (listener.hasMissed) listener.hear(hello);
    listener.hasMissed = false;
  }
});
