/** SciFact's files, and the folder of documents that is made from them. */
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import { messageOf, SocietyError } from '../../../src/errors.js';
import { singleSpaced } from '../../../src/research/agent/text/sentences.js';
import { savedText } from '../../../src/saved-text.js';

const abstractSchema = z.object({ doc_id: z.int(), title: z.string(), abstract: z.array(z.string()) });
export type Abstract = z.infer<typeof abstractSchema>;

const rationaleSchema = z.object({ label: z.enum(['SUPPORT', 'CONTRADICT']), sentences: z.array(z.int()) });
const claimSchema = z.object({
  id: z.int(),
  claim: z.string().min(1),
  cited_doc_ids: z.tuple([z.int()], z.int()),
  evidence: z.record(z.string(), z.array(rationaleSchema)),
});
export type Claim = z.infer<typeof claimSchema>;

/** By the first cited abstract, so that a claim and its negation, which cite the same one, fall on the same side. */
export const SPLITS = {
  'held-out': ({ cited_doc_ids: [first] }: Claim) => first % 2 === 1,
  tuning: ({ cited_doc_ids: [first] }: Claim) => first % 2 === 0,
  all: () => true,
};

const invalid = (message: string) => new SocietyError('invalid_input', message);

async function readLines<Line>(path: string, schema: z.ZodType<Line>): Promise<Line[]> {
  const text = await readFile(path)
    .then((bytes) => savedText(path.endsWith('.gz') ? gunzipSync(bytes) : bytes))
    .catch((error) => Promise.reject(invalid(`Cannot read ${path}: ${messageOf(error)}`)));
  return text.split('\n').flatMap((line, at) => {
    try {
      return line.trim() === '' ? [] : [schema.parse(JSON.parse(line))];
    } catch (error) {
      const fault = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, ' ') : messageOf(error);
      throw invalid(`Line ${at + 1} of ${path} is not in SciFact's format: ${fault}`);
    }
  });
}

export const readCorpus = (path: string): Promise<Abstract[]> => readLines(path, abstractSchema);
export const readClaims = (path: string): Promise<Claim[]> => readLines(path, claimSchema);

/** The number of the abstract that a record's ID, such as `file:4983.md`, names. */
export const docIdOf = (recordId: string): number => Number(/^file:(\d+)\.md$/.exec(recordId)?.[1]);

/** Writes only what is missing, so that the folder's index stays valid from one run to the next. */
export async function writeDocuments(folder: string, corpus: readonly Abstract[]): Promise<void> {
  await mkdir(folder, { recursive: true });
  const texts = new Map(
    corpus.map((one) => [`${one.doc_id}.md`, `# ${one.title}\n\n${singleSpaced(one.abstract.join(' '))}\n`]),
  );
  const present = new Set(await readdir(folder));
  for (const name of present) {
    const text = texts.get(name);
    if (text === undefined || singleSpaced(await readFile(join(folder, name), 'utf8')) !== singleSpaced(text))
      throw invalid(`${join(folder, name)} is not from this corpus. Name a new folder with --documents.`);
  }
  for (const [name, text] of texts) if (!present.has(name)) await writeFile(join(folder, name), text);
}
