import type { LanguageModel } from 'ai';
import { SocietyError } from '../../errors.js';
import { endpointOf } from './endpoint.js';
import { rememberKeys } from './secrets.js';

export type ModelObject = Exclude<LanguageModel, string>;
export type CurrentModel = Extract<ModelObject, { specificationVersion: 'v3' }>;

function isModelObject(value: unknown): value is ModelObject {
  const { specificationVersion, doGenerate } = (value ?? {}) as Partial<ModelObject>;
  return (specificationVersion === 'v2' || specificationVersion === 'v3') && typeof doGenerate === 'function';
}

/** Throws at once if the name is wrong or its key is missing. Nothing is loaded or sent until the first request. */
export function resolveModel(model: string | LanguageModel): ModelObject {
  if (isModelObject(model)) return model;
  if (typeof model !== 'string') {
    throw new SocietyError('invalid_input', 'model: expected a name such as "ollama:ID", or an AI SDK LanguageModel.');
  }
  const endpoint = endpointOf(model);
  const load = async (): Promise<CurrentModel> => (await import('./providers.js')).modelAt(endpoint);
  const resolved: CurrentModel = {
    specificationVersion: 'v3',
    provider: endpoint.provider,
    modelId: endpoint.modelId,
    supportedUrls: {},
    doGenerate: async (options) => (await load()).doGenerate(options),
    doStream: async (options) => (await load()).doStream(options),
  };
  rememberKeys(resolved, [endpoint.apiKey, endpoint.authToken]);
  return resolved;
}
