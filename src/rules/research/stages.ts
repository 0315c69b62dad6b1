/** The parts of a research cycle, and the capabilities that decide who does them. */
export const STAGES = ['gather', 'extract', 'challenge', 'review', 'scan', 'digest'] as const;
export type Stage = (typeof STAGES)[number];

/** Any agent with this may write and review findings. */
export const WRITES_RESEARCH = 'research';

/** A built-in research agent. It takes the steps that have a `stage`, and no others. */
export const RESEARCH_AGENT = 'research:agent';

/** A research agent whose node has a folder of documents. */
export const READS_FILES = 'research:files';
