/** Which environment variables hold secrets, judged by their names and by the shape of their values. */

import { unescape as percentDecoded } from 'node:querystring';

/** Some of these are also written with no separator before them, as in PGPASSWORD and APIKEY. */
const PASSWORD_WORD = /(PASSWORD|PASSWD|PASSPHRASE)\d*(_|$)|((^|_)(PASS|PW)|_PWD)_?\d*$/;
const SECRET_WORD = /(SECRETS?|CREDENTIALS?|WEBHOOK|NOTIFY_URL)\d*(_|$)/;
const KEY_WORDS = 'TOKEN|(API|ACCESS|PRIVATE|SECRET)KEY|(^|_)(KEYS?|PAT|AUTH|AUTHORIZATION|COOKIE)';
const ENDS_IN_KEY = new RegExp(`(${KEY_WORDS})_?\\d*$`);
/** AUTH_BACKEND is a setting and API_KEY_STAGING is a secret. Only their values tell them apart. */
const MENTIONS_KEY = new RegExp(`(${KEY_WORDS})_`);
/** A setting that concerns a secret and is none, such as PASSWORD_FILE, and the keys that open nothing. */
const SETTING_NAME =
  /_(FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER|BACKEND|STORE|POLICY|ALGORITHM|HASHER|ENCODING|HEADER|HOST|DOMAIN|ENDPOINT|LIMIT|LENGTH|TTL|MS)$|(AUTH|TOKEN)_UR[IL]$|(PUBLIC|SORT|PARTITION|CACHE|CONFIG|PROJECT|IDEMPOTENCY)_KEY/;
/** People choose short words as passwords. A key that is one is a placeholder. */
const SHORT_WORD = /^(\p{L}{0,7}|\d{0,7})$/u;
/** The prefixes that well-known services give their tokens. */
const SECRET_VALUE = /^(sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abp]-|AIza)[\w-]{20,}$|PRIVATE KEY-----/;

const URL_CREDENTIALS = /:\/\/(?:([^\s:/@]*):([^\s/]+)|([^\s:/@]{20,}))@(?=([^\s,;]*))/g;
/** In a query, a connection string, a list of headers or JSON. */
const NAMED_VALUE = /(?<![\w-])([\w-]+)(?:=|": ?")(?:Bearer |Basic )?([^\s&;,"']+)/g;
const PEM_LINE = /^[A-Za-z0-9+/]{40,}=*$/gm;

/** Headers that only say where data belongs. Their values, such as a project's name, are all over honest text. */
const ROUTING_HEADER = /(^|_)(DATASET|PROJECT|WORKSPACE|STREAM|TENANT|ORG|ORGID|ORGANIZATION|VERSION|NAME|TYPE)(_ID)?$/;

/** The headers with which OpenTelemetry's exporters sign in to a collector. */
const EXPORTER_HEADERS = /^OTEL_EXPORTER_OTLP_(\w+_)?HEADERS$/i;
const isExporterHeaders = (name: string): boolean => EXPORTER_HEADERS.test(name);

export const A2A_TOKEN_VARIABLE = 'SOCIETY_A2A_TOKEN';

/** The credentials with which the node itself signs in to a collector or a remote agent. */
export const isNodesOwn = (name: string): boolean => isExporterHeaders(name) || name === A2A_TOKEN_VARIABLE;

/** The most that any command, hook or git call may inherit. */
export const inheritable = (env: NodeJS.ProcessEnv): [string, string | undefined][] =>
  Object.entries(env).filter(([name]) => !isNodesOwn(name));

/** The Python package is generated with these, so that it takes the same variables for secrets. */
export const VARIABLE_PATTERNS = {
  PASSWORD_WORD,
  SECRET_WORD,
  ENDS_IN_KEY,
  MENTIONS_KEY,
  SETTING_NAME,
  SHORT_WORD,
  SECRET_VALUE,
  URL_CREDENTIALS,
  NAMED_VALUE,
  PEM_LINE,
  ROUTING_HEADER,
  EXPORTER_HEADERS,
};

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();

function looksRandom(value: string): boolean {
  const runs = value.match(/[A-Za-z0-9]{10,}/g) ?? [];
  return runs.some((run) => /\d[A-Za-z]|[a-z][A-Z].*[a-z][A-Z]/.test(run));
}

export function namesPassword(name: string): boolean {
  return PASSWORD_WORD.test(wordsOf(name)) && !SETTING_NAME.test(wordsOf(name));
}

function isSecret(name: string, value: string): boolean {
  const words = wordsOf(name);
  if (SECRET_VALUE.test(value) || namesPassword(name)) return true;
  if (SETTING_NAME.test(words)) return false;
  if (SECRET_WORD.test(words)) return true;
  return ENDS_IN_KEY.test(words) ? !SHORT_WORD.test(value) : MENTIONS_KEY.test(words) && looksRandom(value);
}

/**
 * A password for development often just repeats the name of its user or database, as in `app:app_dev@db/app_dev`. That
 * name is all over honest text, so such a password is masked only where it stands in a URL.
 */
function secretInUrl([, user, password, token = '', rest]: RegExpMatchArray): string {
  if (password === undefined) return token;
  const names = `${user} ${rest} dev test local db`.split(/[^a-z]+/);
  return password.split(/[_-]/).every((word) => word !== '' && names.includes(word))
    ? `${user}:${password}@`
    : password;
}

/** Vendors name these headers as they like, as in x-honeycomb-team, so a value is taken for a secret by default. */
function secretsInHeaders(list: string): string[] {
  return list.split(',').flatMap((entry) => {
    const [, name = '', written = entry] = /^([^=]*)=(.*)$/s.exec(entry) ?? [];
    if (ROUTING_HEADER.test(wordsOf(name.trim())) && !looksRandom(written)) return [];
    const value = percentDecoded(written).trim();
    return [written, value, value.replace(/^\S+ +/, '')];
  });
}

/** The value itself if it is a secret, and the secrets that are parts of it. */
export function secretsInVariable(name: string, value: string): string[] {
  if (isExporterHeaders(name)) return secretsInHeaders(value);
  const inUrls = [...value.matchAll(URL_CREDENTIALS)].map(secretInUrl);
  const named = [...value.matchAll(NAMED_VALUE)].flatMap(([, field = '', part = '']) =>
    isSecret(field, part) ? part : [],
  );
  const whole = isSecret(name, value)
    ? [value, value.replace(/^(Bearer|Basic) /, ''), ...(value.match(PEM_LINE) ?? [])]
    : [];
  return [...whole, ...[...inUrls, ...named].flatMap((part) => [part, percentDecoded(part)])];
}

/** Whether it is worth naming when it is withheld, which a key is even if it is too short to be masked. */
export function looksSecret(name: string, value: string): boolean {
  return (
    secretsInVariable(name, value).length > 0 || (ENDS_IN_KEY.test(wordsOf(name)) && !SETTING_NAME.test(wordsOf(name)))
  );
}
