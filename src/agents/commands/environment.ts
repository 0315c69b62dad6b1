/** Chooses the environment variables that a command gets. */
import { SocietyError } from '../../errors.js';
import { MIN_SECRET_CHARS } from '../../secrets/secrets.js';
import { inheritable, isNodesOwn, looksSecret, namesPassword } from '../../secrets/variables.js';

const BASIC = [
  'PATH HOME USER LOGNAME SHELL TERM NO_COLOR TZ TMPDIR TMP TEMP LANG LANGUAGE LC_.* XDG_.*_(HOME|DIRS)',
  '(HTTPS?|ALL|NO)_PROXY (https?|all|no)_proxy SSL_CERT_(FILE|DIR) NODE_EXTRA_CA_CERTS (REQUESTS|CURL)_CA_BUNDLE',
];
/**
 * Credentials for a whole cloud, such as AWS_SECRET_ACCESS_KEY, are left out: they give access to far more than a
 * model.
 */
const PROVIDERS = [
  '(ANTHROPIC|OPENAI|AZURE_OPENAI|GEMINI|GOOGLE_GEMINI|GOOGLE_GENAI|OLLAMA|CLAUDE_CODE|CODEX|OPENCODE)_.*',
  '(GOOGLE|GOOGLE_GENERATIVE_AI|OPENROUTER|GROQ|CEREBRAS|MISTRAL|DEEPSEEK|XAI|TOGETHER|FIREWORKS)_API_KEY',
  'GOOGLE_CLOUD_(PROJECT|LOCATION) CLAUDE_CONFIG_DIR',
];
const NAMES_SHOWN = 10;

export interface Environment {
  readonly variables: NodeJS.ProcessEnv;
  /** The names of the variables that were withheld and look secret. */
  readonly withheld: readonly string[];
}

function isUnmaskablePassword(name: string): boolean {
  const value = process.env[name]?.trim() ?? '';
  const isSwitch = /^(|0|1|true|false|yes|no|on|off|none)$/i.test(value);
  return namesPassword(name) && !isSwitch && value.length < MIN_SECRET_CHARS;
}

/** For the names that an operator gives to `option`. A refusal never quotes one, since it may hold a secret. */
export function checkVariables(names: readonly string[], option: string): void {
  if (names.some((name) => !/^[A-Za-z_]\w*$/.test(name))) {
    const message = `${option} takes the name of a variable, such as GITHUB_TOKEN. Set its value in the environment.`;
    throw new SocietyError('invalid_input', message);
  }
  const own = names.find(isNodesOwn);
  if (own) {
    const message = `${option}: ${own} is the node's own, and no command gets it. Pass the command's own credentials under another name.`;
    throw new SocietyError('invalid_input', message);
  }
  const exposed = names.find(isUnmaskablePassword);
  if (exposed) {
    const message = `${option}: ${exposed} has under ${MIN_SECRET_CHARS} characters, too few to be masked in what a command prints. Give a longer password.`;
    throw new SocietyError('invalid_input', message);
  }
}

/** `providers` holds patterns for names, with spaces between them. */
export function environmentWith(names: readonly string[], providers = PROVIDERS.join(' ')): Environment {
  const usual = new RegExp(`^(${[...BASIC, providers].join(' ').replaceAll(' ', '|')})$`);
  const isPassed = (name: string): boolean => usual.test(name) || names.includes(name);
  const all = inheritable(process.env);
  return {
    variables: Object.fromEntries(all.filter(([name]) => isPassed(name))),
    withheld: all.flatMap(([name, value]) => (value && !isPassed(name) && looksSecret(name, value) ? name : [])),
  };
}

/**
 * Adds the withheld variables to a failure's reason, as a possible cause. Names that the reason mentions come first.
 */
export function namingWithheld(reason: string, withheld: readonly string[]): string {
  if (withheld.length === 0) return reason;
  const names = [...new Set([...withheld.filter((name) => reason.includes(name)), ...withheld.toSorted()])];
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  return `${reason}\nThe command was not given ${names.slice(0, NAMES_SHOWN).join(', ')}${more}. --env NAME passes a variable.`;
}
