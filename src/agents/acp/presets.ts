/** The coding agents that `--agent` names: how each is started, installed and logged in, and what it needs. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import zlib from 'node:zlib';

export const AGENT_NAMES = ['claude', 'codex', 'gemini', 'opencode'] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

export interface Preset {
  readonly title: string;
  /** A shell command, whose first word is the program. */
  readonly command: string;
  readonly install: string;
  /** Completes "To log in, …". */
  readonly login: string;
  /** Patterns for the names of its variables. Unset, it works with any provider, and gets the variables of all. */
  readonly variables?: string;
  /** Where it keeps its settings, login and conversations. They are made if they are missing. */
  readonly folders: readonly string[];
  /** More that it writes, where they exist. */
  readonly files?: readonly string[];
  readonly fixedVariables?: Readonly<Record<string, string>>;
  /** It runs commands in a sandbox of its own, so it asks about one only in order to leave that sandbox. */
  readonly hasOwnSandbox?: boolean;
  /** The session mode in which it asks for permissions. In others a model decides them, or nobody does. */
  readonly mode?: string;
  /** Over ACP it reports only its last request's tokens, so they are counted from its own export. */
  readonly exportsTokens?: boolean;
  /** It sends one `usage_update` for each request, and no total for a turn that is cancelled. */
  readonly reportsEachRequest?: boolean;
}

const inHome = (...names: string[]): string => join(homedir(), ...names);
const xdg = (kind: string, usual: string): string => process.env[`XDG_${kind}_HOME`] || inHome(usual);

/**
 * `isConfined` says that it will run in the node's sandbox. Its own is then turned off, because sandboxes do not nest
 * on macOS, nor on a Linux that restricts user namespaces.
 */
export function presetOf(name: AgentName, isConfined: boolean): Preset {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME, CODEX_API_KEY, OPENAI_API_KEY, GEMINI_CLI_HOME } = process.env;
  switch (name) {
    case 'claude':
      return {
        title: 'Claude Code',
        command: 'claude-agent-acp',
        install: 'npm install -g @agentclientprotocol/claude-agent-acp',
        login: 'run "claude-agent-acp --cli auth login", or set ANTHROPIC_API_KEY',
        variables: '(ANTHROPIC|CLAUDE)_.*',
        folders: [CLAUDE_CONFIG_DIR || inHome('.claude')],
        files: [inHome('.claude.json'), inHome('Library', 'Keychains')],
        mode: 'default',
      };
    case 'codex':
      return {
        title: 'Codex',
        command: 'codex-acp',
        // Later releases import zstd, which came with Node.js 22.15.
        install: `npm install -g @agentclientprotocol/codex-acp${'createZstdDecompress' in zlib ? '' : '@2.13'}`,
        login: 'run "codex-acp cli login", or set OPENAI_API_KEY',
        variables: '(OPENAI|AZURE_OPENAI|CODEX)_.*',
        folders: [CODEX_HOME || inHome('.codex')],
        fixedVariables: {
          INITIAL_AGENT_MODE: isConfined ? 'agent-full-access' : 'workspace-write',
          // Without this the adapter ignores a key in the environment. It applies only if there is no login.
          ...((CODEX_API_KEY || OPENAI_API_KEY) && { DEFAULT_AUTH_REQUEST: '{"methodId":"api-key"}' }),
        },
        hasOwnSandbox: !isConfined,
      };
    case 'gemini':
      return {
        title: 'Gemini CLI',
        // Its file tools refuse other folders, and it takes no more of them over ACP.
        command: `gemini --acp --skip-trust \${SOCIETY_OUTPUT_DIR:+--include-directories "$SOCIETY_INPUT_DIR" --include-directories "$SOCIETY_OUTPUT_DIR"}${isConfined ? ' --include-directories "$TMPDIR"' : ''}`,
        install: 'npm install -g @google/gemini-cli',
        login: 'run "gemini" and choose how to sign in, or set GEMINI_API_KEY',
        variables: '(GEMINI|GOOGLE_GEMINI|GOOGLE_GENAI)_.* GOOGLE_API_KEY GOOGLE_CLOUD_(PROJECT|LOCATION)',
        folders: [join(GEMINI_CLI_HOME || homedir(), '.gemini')],
        fixedVariables: isConfined ? { GEMINI_SANDBOX: 'false' } : {},
        reportsEachRequest: true,
        mode: 'default',
      };
    case 'opencode':
      return {
        title: 'opencode',
        command: 'opencode acp',
        install: 'npm install -g opencode-ai',
        login: `run "opencode auth login", or set a provider's key`,
        folders: [
          xdg('CONFIG', '.config'),
          xdg('DATA', '.local/share'),
          xdg('STATE', '.local/state'),
          xdg('CACHE', '.cache'),
        ].map((folder) => join(folder, 'opencode')),
        exportsTokens: true,
      };
  }
}

/** The files in which the agents keep their logins. Each agent's sandbox hides those of the others. */
export const loginFiles = (): string[] =>
  AGENT_NAMES.flatMap((name) => presetOf(name, true).folders).flatMap((folder) =>
    ['.credentials.json', 'auth.json', 'oauth_creds.json', '.env'].map((file) => join(folder, file)),
  );
