import type { MissionTurn } from './turn.js';

/** When, within one commit, a mission was bound to grant no step and start no cycle. */
export class Holds {
  /** By moment. */
  readonly #reasons: (string | undefined)[] = [];

  /** `openRequests` are those from before the commit. One that it opens may have come after all else in it. */
  constructor({ commit, doc, deeds, hasNewLimits }: MissionTurn, openRequests: ReadonlySet<string>) {
    const intents = new Map(deeds.map(({ at, intent }) => [at, intent]));
    const open = new Set(hasNewLimits ? [] : openRequests);
    let isPaused = doc.courseBefore.paused_by !== undefined;
    let hasEnding = doc.courseBefore.ending !== undefined;
    for (let moment = 0; moment <= commit.acts.length; moment++) {
      if (hasEnding) this.#reasons.push('after the mission ended');
      else if (isPaused) this.#reasons.push('while the mission was paused');
      else this.#reasons.push(open.size > 0 ? "while the mission's budget request was open" : undefined);

      const intent = intents.get(moment);
      if (intent?.type === 'pause' || intent?.type === 'resume') isPaused = intent.type === 'pause';
      if (intent?.type === 'complete' || intent?.type === 'deny') hasEnding = true;
      if (intent?.type === 'approve') open.delete(intent.approval);
    }
  }

  /** In words, if the mission was held at every moment from one to the other. */
  throughout(from: number, to: number): string | undefined {
    const free = this.#reasons.indexOf(undefined, from);
    return free === -1 || free > Math.max(from, to) ? this.#reasons[from] : undefined;
  }
}
