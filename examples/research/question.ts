import { sampleDocuments } from '../../src/cli/research/documents.js';
import { keyWordsOf, stemsOf } from '../../src/research/agent/text/words.js';

const DOCUMENTS_SAMPLED = 50;
const CHARS_SAMPLED = 20_000;
const CANDIDATES = 20;
const TOPICS = 2;

/** For a folder that came with no question: one about the words that most of its lines share. */
export async function questionAbout(folder: string): Promise<string> {
  const documents = await sampleDocuments(folder, DOCUMENTS_SAMPLED);
  const lines = documents.flatMap(({ text = '' }) => text.slice(0, CHARS_SAMPLED).split('\n'));
  const counts = new Map<string, number>();
  for (const word of lines.flatMap(keyWordsOf)) {
    if (/^([a-z]{4,}|[^\p{ASCII}\P{L}]{2,})$/u.test(word)) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  const commonest = [...counts]
    .sort(([, a], [, b]) => b - a)
    .slice(0, CANDIDATES)
    .map(([word]) => word);
  const stems = commonest.map((word) => stemsOf(word).join());
  const topics = commonest.filter((_, at) => stems.indexOf(stems[at] ?? '') === at);
  return `What is known about ${topics.slice(0, TOPICS).join(' and ') || documents[0]?.title}?`;
}
