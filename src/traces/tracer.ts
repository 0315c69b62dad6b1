/** Turns a leader's commits into spans. It keeps nothing about a chain from one commit to the next. */
import type { Tracer, TracerHost } from '../node/ports/tracer.js';
import { chainEdit } from '../state/doc.js';
import { attemptSpan, chainSpan } from './chain-spans.js';
import { watchEndings } from './endings.js';
import type { Collector } from './span.js';
import { SpanQueue } from './span-queue.js';

export function createTracer(collector: Collector, { clock, warn }: TracerHost): Tracer {
  const queue = new SpanQueue(collector, clock, warn);
  return {
    applying(room, edits) {
      const watched = edits
        .flatMap((edit) => chainEdit(edit) ?? [])
        .map(({ doc: { state: chain }, changes }) => ({ chain, endings: watchEndings(chain, changes) }));
      return () => {
        let names: ReturnType<typeof room.names> | undefined;
        for (const { chain, endings } of watched) {
          const { attempts, isChainEnded } = endings();
          for (const key of attempts) {
            names ??= room.names();
            queue.add(attemptSpan(room.id, chain, key, names));
          }
          if (isChainEnded) queue.add(chainSpan(room.id, chain, room.summaryOf(chain.id)?.spent));
        }
      };
    },
    close: () => queue.close(),
  };
}
