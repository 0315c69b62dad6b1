import { SocietyError } from '../../errors.js';
import type { FindEmbedder } from '../../search/embedder.js';
import { findLocalEmbedder } from './local-embedder.js';
import { sdkEmbedder } from './sdk-embedder.js';
import type { EmbedderChoice } from './settings.js';

/** Errors about a model's name speak of `model`, which is not the option that is wrong here. */
export function forOption<T>(option: string, resolve: () => T): T {
  try {
    return resolve();
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    throw new SocietyError(error.code, `${option}: ${error.message.replace(/^model: /, '')}`);
  }
}

/** For a local model that was asked for by name, which must not be gone without in silence. */
export function required<T>(option: string, find: () => Promise<T | undefined>): () => Promise<T> {
  return async () => {
    const found = await find();
    if (found) return found;
    const fault = `${option}: the local model is not downloaded, or is damaged.`;
    throw new SocietyError('invalid_input', `${fault} Run: society-node models pull ${option}`);
  };
}

/** The default is never the node's model or its provider, because an embedder is sent every document and every card. */
export function chooseEmbedder(choice?: EmbedderChoice): FindEmbedder {
  if (choice === undefined) return findLocalEmbedder;
  if (choice === 'local') return required('embedder', findLocalEmbedder);
  const embedder = choice === false ? undefined : forOption('embedder', () => sdkEmbedder(choice));
  return async () => embedder;
}
