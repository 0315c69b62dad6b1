/** A user who has the four programs, each set up to ask the scripted model. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { tempFolder } from '../../support/daemon.js';
import type { ModelServer } from '../../support/model-server/server.js';

/** For `vi.waitFor`. On a busy machine a program can take half a minute to start. */
export const SLOWLY = { timeout: 180_000, interval: 200 };

const KEY = 'dummy-key-for-the-scripted-model';

function settings(url: string): Record<string, string> {
  return {
    '.codex/config.toml': [
      'model = "scripted"',
      'model_provider = "scripted"',
      '[model_providers.scripted]',
      'name = "scripted"',
      `base_url = "${url}/v1"`,
      'wire_api = "responses"',
      'env_key = "OPENAI_API_KEY"',
    ].join('\n'),
    '.gemini/settings.json': JSON.stringify({
      // With no model named, it first asks a model which one to use.
      model: { name: 'gemini-2.5-flash' },
      security: { auth: { selectedType: 'gemini-api-key' } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    }),
    '.config/opencode/opencode.json': JSON.stringify({
      model: 'scripted/scripted',
      provider: {
        scripted: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${url}/v1`, apiKey: KEY },
          models: { scripted: { tool_call: true } },
        },
      },
    }),
  };
}

/** Makes that user's home folder, and returns their variables. */
export function newUser({ url }: ModelServer) {
  if (Object.keys(networkInterfaces()).join() !== 'lo') {
    throw new Error('Real agents may run only where there is no network. Use "npm run test:agents".');
  }
  const HOME = tempFolder();
  for (const [path, text] of Object.entries(settings(url))) {
    mkdirSync(dirname(join(HOME, path)), { recursive: true });
    writeFileSync(join(HOME, path), text);
  }
  return {
    HOME,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    OPENAI_API_KEY: KEY,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: KEY,
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_AUTOUPDATE: '1',
  };
}
