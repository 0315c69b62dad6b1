/** The flags that say where sources are, and what a research mission asks of them. */
import { type Command, InvalidArgumentError } from 'commander';
import { SOURCE_NAMES, type SourceName } from '../../mission-kinds/research.js';
import type { ServiceName } from '../../research/sources/settings.js';
import { absolutePath, commaSeparated, repeated } from '../flags.js';

export const ONLINE_SOURCES = SOURCE_NAMES.filter((name): name is ServiceName => name !== 'files');

export interface SourceFlags {
  files?: string;
  sourceUrl?: Partial<Record<ServiceName, string>>;
  contact?: string;
}

export interface QuestionFlags {
  source?: SourceName[];
  query?: string[];
  since?: string;
}

function sourceUrl(value: string, earlier: SourceFlags['sourceUrl']): SourceFlags['sourceUrl'] {
  const [, typed, url] = /^([^=]+)=(https?:\/\/.+)$/.exec(value) ?? [];
  const name = ONLINE_SOURCES.find((one) => one === typed?.toLowerCase());
  if (name && url && URL.canParse(url)) return { ...earlier, [name]: url };
  throw new InvalidArgumentError(`Give NAME=http(s)://…, where NAME is one of ${ONLINE_SOURCES.join(', ')}.`);
}

function sourceNames(value: string, earlier: SourceName[] = []): SourceName[] {
  const named = commaSeparated(value.toLowerCase()).map((typed) => SOURCE_NAMES.find((name) => name === typed));
  if (named.every((name) => name !== undefined)) return [...earlier, ...named];
  throw new InvalidArgumentError(`Give one of ${SOURCE_NAMES.join(', ')}.`);
}

export function withSourceFlags(command: Command): Command {
  return command
    .option('--files <folder>', 'a folder of documents to search and quote', absolutePath)
    .option('--source-url <name=url>', 'another address for an online source, such as a mirror; repeatable', sourceUrl)
    .option('--contact <email>', 'sent to the online sources, which ask for one');
}

export function withQuestionFlags(command: Command, defaultSources: string): Command {
  return command
    .option('--source <name>', `${SOURCE_NAMES.join(', ')}; repeatable (default: ${defaultSources})`, sourceNames)
    .option('--query <words>', "what to search for; repeatable (default: the goal's key terms)", repeated)
    .option('--since <date>', 'leave out what is older than this, such as 2024-01-31 or 2024');
}

/** The same flags again, for a daemon that another command starts. */
export function sourceArgs({ files, sourceUrl: urls = {}, contact }: SourceFlags): string[] {
  return [
    ...(files === undefined ? [] : [`--files=${files}`]),
    ...Object.entries(urls).map(([name, url]) => `--source-url=${name}=${url}`),
    ...(contact === undefined ? [] : [`--contact=${contact}`]),
  ];
}
