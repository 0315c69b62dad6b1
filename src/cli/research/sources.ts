/** From flags to a node's source settings. Keys are no flags: the sources read them from the environment. */
import { opendirSync } from 'node:fs';
import { SocietyError } from '../../errors.js';
import { startFaultCode } from '../../node/adapters/start-fault.js';
import type { SourceSettings } from '../../research/sources/settings.js';
import { ONLINE_SOURCES, type SourceFlags } from './flags.js';

const FAULTS: Record<string, string> = { ENOENT: 'does not exist', ENOTDIR: 'is not a folder' };

export function folderFault(folder: string, fault: string, cause?: unknown): SocietyError {
  return new SocietyError(startFaultCode(cause), `${folder} ${fault}. Name a folder of documents.`);
}

export function requireFolder(folder: string): void {
  try {
    opendirSync(folder).closeSync();
  } catch (error) {
    throw folderFault(folder, FAULTS[(error as NodeJS.ErrnoException).code ?? ''] ?? 'cannot be read', error);
  }
}

export function sourceSettingsOf({ files, sourceUrl }: SourceFlags): SourceSettings {
  if (files !== undefined) requireFolder(files);
  const settings: SourceSettings = files === undefined ? {} : { files: { path: files } };
  for (const name of ONLINE_SOURCES) {
    const baseUrl = sourceUrl?.[name];
    if (baseUrl !== undefined) settings[name] = { baseUrl };
  }
  return settings;
}
