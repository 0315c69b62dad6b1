import { z } from 'zod';
import { SOURCE_NAMES, type SourceName } from '../../mission-kinds/research.js';
import { parseInput } from '../../operations/parse.js';
import type { FindEmbedder } from '../../search/embedder.js';
import { chooseEmbedder } from '../meaning/choose-embedder.js';
import { type EmbedderChoice, embedderChoiceSchema } from '../meaning/settings.js';
import { Folder } from './files/folder.js';
import type { Source } from './record.js';
import { Arxiv } from './services/arxiv.js';
import { Crossref } from './services/crossref.js';
import { Pubmed } from './services/pubmed.js';
import { SemanticScholar } from './services/semantic-scholar.js';
import {
  type FilesSettings,
  filesSettingsSchema,
  type ServiceSettings,
  serviceSettingsSchema,
  withEnvironment,
} from './settings.js';

export { type SourceSettings, sourceSettingsSchema } from './settings.js';

export type SourceOptions = ServiceSettings &
  Partial<FilesSettings> & {
    /** For `files`. Default: the local model, once it has been pulled. */
    embedder?: EmbedderChoice;
  };

const SERVICES = { arxiv: Arxiv, pubmed: Pubmed, crossref: Crossref, 'semantic-scholar': SemanticScholar };
const filesOptionsSchema = filesSettingsSchema.extend({ embedder: embedderChoiceSchema.optional() });
const nameSchema = z.object({ source: z.enum(SOURCE_NAMES) });

/** Nothing is read or requested until the source is asked. */
export function createSource(name: SourceName, options: SourceOptions = {}): Source {
  const { source } = parseInput(nameSchema, { source: name });
  if (source !== 'files') return openSource(source, options, chooseEmbedder(false));
  const { embedder, ...settings } = parseInput(filesOptionsSchema, options);
  return openSource(source, settings, chooseEmbedder(embedder));
}

export function openSource(source: SourceName, options: object, embedder: FindEmbedder): Source {
  if (source === 'files') return new Folder(parseInput(filesSettingsSchema, options).path, embedder);
  return new SERVICES[source](withEnvironment(source, parseInput(serviceSettingsSchema, options)));
}
