/** Which environment variables hold secrets, judged by their names and by the shape of their values. */

import { unescape as percentDecoded } from 'node:querystring';

/** Some of these are also written with no separator before them, as in PGPASSWORD and APIKEY. */
const SECRET_NAME =
  /(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)KEY|(^|_)(KEYS?|SECRETS|PASS|PW|PAT|AUTH|AUTHORIZATION|COOKIE|WEBHOOK|NOTIFY_URL)|_PWD)\d*(_|$)/;
/** A setting that concerns a secret and is none, such as TOKEN_FILE, and the keys that open nothing. */
const SETTING_NAME =
  /_(FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER|HEADER|HOST|DOMAIN|ENDPOINT|LIMIT|LENGTH|TTL|MS)$|(AUTH|TOKEN)_UR[IL]$|(PUBLIC|SORT|PARTITION|CACHE|CONFIG|PROJECT|IDEMPOTENCY)_KEY/;
/** The prefixes that well-known services give their tokens. */
const SECRET_VALUE = /^(sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abp]-|AIza)[\w-]{20,}$|PRIVATE KEY-----/;

const URL_CREDENTIALS = /:\/\/(?:[^\s:/@]*:([^\s/]+)|([^\s:/@]{20,}))@/g;
/** In a query, a connection string, a list of headers or JSON. */
const NAMED_VALUE = /(?<![\w-])([\w-]+)(?:=|": ?")(?:Bearer |Basic )?([^\s&;,"']+)/g;
const PEM_LINE = /^[A-Za-z0-9+/]{40,}=*$/gm;

export function hasSecretName(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();
  return SECRET_NAME.test(words) && !SETTING_NAME.test(words);
}

/** The value itself if it is a secret, and the secrets that are parts of it. */
export function secretsInVariable(name: string, value: string): string[] {
  const isSecret = hasSecretName(name) || SECRET_VALUE.test(value);
  const inUrls = [...value.matchAll(URL_CREDENTIALS)].flatMap(([, password, token]) => password ?? token ?? []);
  const named = [...value.matchAll(NAMED_VALUE)].flatMap(([, field = '', part = '']) =>
    hasSecretName(field) ? part : [],
  );
  const whole = isSecret ? [value, value.replace(/^(Bearer|Basic) /, ''), ...(value.match(PEM_LINE) ?? [])] : [];
  return [...whole, ...[...inUrls, ...named].flatMap((part) => [part, percentDecoded(part)])];
}
