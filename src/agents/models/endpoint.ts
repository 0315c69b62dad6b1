/** Where a model's name points, given the environment. */
import { SocietyError } from '../../errors.js';

export interface Endpoint {
  readonly provider: 'anthropic' | 'openai' | 'ollama' | 'compatible';
  readonly modelId: string;
  readonly baseURL: string;
  readonly apiKey?: string;
  /** Anthropic's other credential, which gateways take as a bearer token. */
  readonly authToken?: string;
}

const OPENAI_URL = 'https://api.openai.com/v1';
const ANTHROPIC_URL = 'https://api.anthropic.com/v1';
const OLLAMA_PORT = '11434';
const FORMS = 'Use anthropic:ID, openai:ID, ollama:ID, or URL#ID for any OpenAI-compatible server.';

type Env = NodeJS.ProcessEnv;

function refuse(why: string): never {
  throw new SocietyError('invalid_input', `model: ${why}`);
}

/** No message quotes the URL, which may hold a secret. */
function baseUrlOf(text: string, source: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) refuse(`${source} must be a URL that starts with http:// or https://.`);
  if (url.username || url.password || url.search) {
    refuse(`${source} must hold no user, password or query. Keys go in the environment.`);
  }
  return `${url.origin}${url.pathname.replace(/\/+$/, '') || '/v1'}`;
}

function keyIn(env: Env, name: string): string | undefined {
  const key = env[name]?.trim() || undefined;
  // Otherwise fetch would refuse the header, and quote it.
  if (key && /[^ -~]/.test(key)) refuse(`${name} holds a line break or another character that no key has.`);
  return key;
}

function anthropic(modelId: string, env: Env): Endpoint {
  const apiKey = keyIn(env, 'ANTHROPIC_API_KEY');
  const authToken = apiKey ? undefined : keyIn(env, 'ANTHROPIC_AUTH_TOKEN');
  if (!apiKey && !authToken) refuse(`anthropic:${modelId} needs a key. Set ANTHROPIC_API_KEY.`);
  // Anthropic's own clients take this variable without the version, and the AI SDK takes it with.
  const baseURL = baseUrlOf(env.ANTHROPIC_BASE_URL || ANTHROPIC_URL, 'ANTHROPIC_BASE_URL').replace(/(\/v1)?$/, '/v1');
  return { provider: 'anthropic', modelId, baseURL, apiKey, authToken };
}

function openai(modelId: string, env: Env): Endpoint {
  const apiKey = keyIn(env, 'OPENAI_API_KEY');
  const baseURL = baseUrlOf(env.OPENAI_BASE_URL || OPENAI_URL, 'OPENAI_BASE_URL');
  if (!apiKey && baseURL === OPENAI_URL) {
    refuse(`openai:${modelId} needs a key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none.`);
  }
  return { provider: 'openai', modelId, baseURL, apiKey };
}

/** As Ollama reads it, OLLAMA_HOST may leave out the scheme, and then the port. */
function ollama(modelId: string, env: Env): Endpoint {
  const source = env.OLLAMA_BASE_URL ? 'OLLAMA_BASE_URL' : 'OLLAMA_HOST';
  const host = (env[source]?.trim() || '127.0.0.1').replace(/^:/, '127.0.0.1:');
  const url = host.includes('://') ? host : `http://${host}${/:\d+(\/|$)/.test(host) ? '' : `:${OLLAMA_PORT}`}`;
  const baseURL = baseUrlOf(url, source).replace(/(\/v1|\/api)?$/, '/v1');
  return { provider: 'ollama', modelId, baseURL, apiKey: keyIn(env, 'OLLAMA_API_KEY') };
}

/** It has a variable of its own, so that the key for OpenAI is never sent to another server unasked. */
function compatible(name: string, env: Env): Endpoint {
  const [, url = '', modelId] = /^([^#]*)#(.+)$/.exec(name) ?? [];
  if (!modelId) refuse('a URL needs the ID of a model after it, as in http://127.0.0.1:8080/v1#ID.');
  const apiKey = keyIn(env, 'OPENAI_COMPATIBLE_API_KEY');
  return { provider: 'compatible', modelId, baseURL: baseUrlOf(url, 'the base URL'), apiKey };
}

const PROVIDERS = new Map(Object.entries({ anthropic, openai, ollama }));

export function endpointOf(name: string, env: Env = process.env): Endpoint {
  if (/^https?:\/\//i.test(name)) return compatible(name, env);
  const [, provider, modelId] = /^([^:]+):(.*)$/.exec(name.trim()) ?? [];
  if (provider === undefined) refuse(`the name has no provider. ${FORMS}`);
  const endpoint = PROVIDERS.get(provider) ?? refuse(`the provider ${JSON.stringify(provider)} is unknown. ${FORMS}`);
  return modelId ? endpoint(modelId, env) : refuse(`the ID of a model must follow "${provider}:".`);
}

export const isOpenAi = (baseURL: string): boolean => /(^|\.)api\.openai\.com$/.test(new URL(baseURL).hostname);
