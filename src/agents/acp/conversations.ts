/** Remembers which of an agent's conversations did each step, so that a revision or an answer can continue it. */
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { HeldStep } from '../../operations/shapes.js';
import { hashOfParts } from '../../protocol/codec.js';

const DAY_MS = 86_400_000;
const KEPT_MS = 30 * DAY_MS;

const conversationSchema = z.object({
  sessionId: z.string(),
  attempt: z.number(),
  /** The hash of the inputs that the agent has been shown. */
  inputs: z.string(),
  /** It ended with a question for a person. */
  hasAsked: z.boolean(),
  /** Agents report the cost of a whole conversation, so this is what earlier attempts have already counted. */
  totalCost: z.number().optional(),
});
export type Conversation = z.infer<typeof conversationSchema>;

/** A record that is lost or damaged costs only a new conversation, so no failure of the disk fails a step. */
export class Conversations {
  #prunedAt = 0;

  constructor(
    private readonly folder: string,
    private readonly command: string,
  ) {}

  /**
   * Removes the record, so that an attempt that fails is not continued: its edits may be gone, and its cost unknown.
   * Rejected work starts afresh too, and so does work that another agent has had since.
   */
  take(step: HeldStep, cwd: string): Conversation | undefined {
    const path = this.#pathOf(step, cwd);
    try {
      const text = readFileSync(path, 'utf8');
      rmSync(path);
      const last = conversationSchema.parse(JSON.parse(text));
      return (step.previous || last.hasAsked) && step.attempt <= last.attempt + 1 ? last : undefined;
    } catch {
      return undefined;
    }
  }

  keep(step: HeldStep, cwd: string, conversation: Conversation): void {
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.#pathOf(step, cwd), JSON.stringify(conversation), { mode: 0o600 });
      this.#prune(Date.now());
    } catch {
      // The next attempt gets the full prompt.
    }
  }

  #prune(now: number): void {
    if (now - this.#prunedAt < DAY_MS) return;
    this.#prunedAt = now;
    for (const name of readdirSync(this.folder)) {
      const path = join(this.folder, name);
      if (now - statSync(path).mtimeMs > KEPT_MS) rmSync(path);
    }
  }

  /** Agents find a conversation by its folder. */
  #pathOf({ idempotency_key }: HeldStep, cwd: string): string {
    return join(this.folder, `${hashOfParts(this.command, cwd, idempotency_key).slice(0, 32)}.json`);
  }
}
