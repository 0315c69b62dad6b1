/** Opens the many commits of an answer in slices, whose signatures are checked beside this thread. */
import QuickLRU from 'quick-lru';
import { type CheckSignature, isSignedBy } from '../../identity/identity.js';
import type { Commit } from '../../protocol/commit.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';

/** The disk's writes share the thread pool, and must not queue behind a whole answer's signatures. */
const COMMITS_PER_SLICE = 128;
const VERDICTS_KEPT = 32_768;

export class CommitOpener {
  /**
   * One signature covers commits of many logs, and logs are pulled in no order of time. So in a long history it comes
   * again long after the signer's own cache has dropped it.
   */
  readonly #verdicts = new QuickLRU<string, Promise<boolean>>({ maxSize: VERDICTS_KEPT });

  constructor(
    private readonly signer: Signer,
    private readonly check: CheckSignature = async (...signed) => isSignedBy(...signed),
  ) {}

  /** Gives `take` those that are sound, in order. While it takes one slice, the next is being checked. */
  async open(all: readonly Signed[], take: (commits: Commit[]) => unknown): Promise<void> {
    let taken: unknown;
    for (let at = 0; at < all.length; at += COMMITS_PER_SLICE) {
      const opened = this.signer.openCommitsWith(this.#checkOnce, all.slice(at, at + COMMITS_PER_SLICE));
      const [commits] = await Promise.all([opened, taken]);
      taken = take(commits);
    }
    await taken;
  }

  /** Frees the memory that a long catch-up has taken. */
  forgetVerdicts(): void {
    if (this.#verdicts.size > 0) this.#verdicts.clear();
  }

  readonly #checkOnce: CheckSignature = (by, message, signature) => {
    const key = by + Buffer.concat([signature, message]).toString('latin1');
    const verdict = this.#verdicts.get(key) ?? this.check(by, message, signature);
    this.#verdicts.set(key, verdict);
    return verdict;
  };
}
