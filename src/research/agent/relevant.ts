/** The passages that bear on a mission's questions. */
import { askedBy, type Job, openStatementsOf, questionsOf } from './job.js';
import { bestOf, type Choice } from './text/choosing.js';
import type { Passage } from './text/passages.js';
import { rankedFor } from './text/ranking.js';

/** Those that are worth quoting as findings. */
export async function chosenFor(job: Job, passages: readonly Passage[]): Promise<Choice> {
  return bestOf(passages, askedBy(job), {
    hypotheses: openStatementsOf(job),
    embedder: await job.meaning.embedder(),
    signal: job.context.signal,
    hasFindings: job.mission.knowledgeCards > 0,
  });
}

/** All of them, for a writer to choose from: the chosen ones first. */
export async function shownFor(job: Job, passages: readonly Passage[]): Promise<Passage[]> {
  const ranked = await Promise.all(questionsOf(job).map((question) => rankedFor(question, passages)));
  const byWords = ranked.flat().sort((a, b) => b.score - a.score);
  return [...new Set([...(await chosenFor(job, passages)).passages, ...byWords.map(({ passage }) => passage)])];
}
