import type { Cancel, Network } from '../ports/index.js';

export interface PausableNetwork extends Network {
  /** While paused it dials nobody. Connections that are open stay open. */
  pauseDialling(isPaused: boolean): void;
}

export function pausable(network: Network): PausableNetwork {
  const wanted = new Set<{ start(): Cancel; cancel?: Cancel }>();
  let isPaused = false;

  function keep(start: () => Cancel): Cancel {
    // Started even while paused, since that is what refuses a bad address.
    const dial: { start(): Cancel; cancel?: Cancel } = { start, cancel: start() };
    const stop = (): void => {
      dial.cancel?.();
      dial.cancel = undefined;
    };
    if (isPaused) stop();
    wanted.add(dial);
    return () => wanted.delete(dial) && stop();
  }

  return {
    start: (listener) => network.start(listener),
    addresses: () => network.addresses(),
    reach: () => network.reach(),
    subscribe: (topic) => network.subscribe(topic),
    unsubscribe: (topic) => network.unsubscribe(topic),
    publish: (topic, frame) => network.publish(topic, frame),
    send: (peer, frame) => network.send(peer, frame),
    close: () => network.close(),
    keepConnected: (address) => keep(() => network.keepConnected(address)),
    keepInTouch: (peer, addresses) => keep(() => network.keepInTouch(peer, addresses)),
    pauseDialling(shouldPause) {
      if (shouldPause === isPaused) return;
      isPaused = shouldPause;
      for (const dial of wanted) {
        dial.cancel?.();
        dial.cancel = isPaused ? undefined : dial.start();
      }
    },
  };
}
