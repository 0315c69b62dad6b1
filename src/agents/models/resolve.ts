import type { LanguageModel } from 'ai';
import { SocietyError } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { type Endpoint, endpointOf, isOpenAi } from './endpoint.js';
import type { CallOptions, Generate, OnProgress } from './generate.js';

export type ModelObject = Exclude<LanguageModel, string> & {
  reportingTo?(onProgress: OnProgress): ModelObject;
  isAtOpenAi?: boolean;
};

/** Whether its provider is known to let a model call tools in a request that has a response format. */
export const takesFormatWithTools = ({ provider, isAtOpenAi = false }: ModelObject): boolean =>
  isAtOpenAi || /^anthropic|^openai\.responses$/.test(provider);

function isModelObject(value: unknown): value is ModelObject {
  const { specificationVersion, doGenerate } = (value ?? {}) as Partial<ModelObject>;
  return (specificationVersion === 'v2' || specificationVersion === 'v3') && typeof doGenerate === 'function';
}

/** The provider packages are slow to load. */
async function load(endpoint: Endpoint): Promise<Generate> {
  if (endpoint.provider === 'anthropic') return (await import('./anthropic.js')).anthropicAt(endpoint);
  return (await import('./openai.js')).openAiAt(endpoint);
}

/** Throws at once if the name is wrong or its key is missing. Nothing is loaded or sent until the first request. */
export function resolveModel(model: string | LanguageModel): ModelObject {
  if (isModelObject(model)) return model;
  if (typeof model !== 'string') {
    throw new SocietyError('invalid_input', 'model: expected a name such as "ollama:ID", or an AI SDK LanguageModel.');
  }
  const endpoint = endpointOf(model);
  let loading: Promise<Generate> | undefined;
  const reportingTo = (onProgress: OnProgress): ModelObject => ({
    specificationVersion: 'v3',
    provider: endpoint.provider,
    modelId: endpoint.modelId,
    supportedUrls: {},
    async doGenerate(options: CallOptions) {
      loading ??= load(endpoint);
      return (await loading)(options, onProgress);
    },
    doStream: () => Promise.reject(new SocietyError('internal', 'A named model gives only whole answers.')),
    reportingTo,
    isAtOpenAi: endpoint.provider !== 'anthropic' && isOpenAi(endpoint.baseURL),
  });
  const resolved = reportingTo(() => {});
  for (const key of [endpoint.apiKey, endpoint.authToken]) if (key) knownSecrets().add(key);
  return resolved;
}
