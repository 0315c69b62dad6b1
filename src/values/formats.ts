/**
 * The values of `format` that are checked. Each test takes linear time. They are written here because zod's and the
 * engine's (`URL`, `Date`) change between versions, and every member must give the same answer.
 */

const DATE = /^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$/;
const TIME = /^([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d{1,30})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?$/i;
const ZONE = /(Z|[+-]\d\d:\d\d)$/i;
const DURATION = /^-?P(?!$)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?!$)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?$/;
const LABEL = /^(?!-)[a-z\d-]{1,63}(?<!-)$/i;
const MAILBOX = /^[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*$/;
const IPV4 = /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const SCHEME = /^[a-z][a-z\d+.-]{0,63}:./i;
const NOT_IN_URI = /[^!-~\u00a1-\uffff]|["<>\\]/;

function isDate(text: string): boolean {
  const [, year = 0, month = 0, day] = DATE.exec(text)?.map(Number) ?? [];
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days = month === 2 ? 28 + Number(isLeap) : 31 - Number([4, 6, 9, 11].includes(month));
  return day !== undefined && day <= days;
}

const isDateTime = (text: string): boolean =>
  isDate(text.slice(0, 10)) && /t/i.test(text.charAt(10)) && TIME.test(text.slice(11)) && ZONE.test(text);

const isHostname = (text: string): boolean => text.length <= 253 && text.split('.').every((label) => LABEL.test(label));

function isEmail(text: string): boolean {
  const at = text.indexOf('@');
  return at > 0 && at <= 64 && MAILBOX.test(text.slice(0, at)) && isHostname(text.slice(at + 1));
}

/** `cost` is for one test, besides the length of its text. */
export const FORMATS: ReadonlyMap<string, { example: string; cost: number; test(text: string): boolean }> = new Map([
  ['date', { example: '2030-01-31', cost: 60, test: isDate }],
  ['time', { example: '09:30:00', cost: 8, test: (text) => TIME.test(text) }],
  ['date-time', { example: '2030-01-31T09:30:00Z', cost: 60, test: isDateTime }],
  ['duration', { example: 'PT1H30M', cost: 8, test: (text) => text.length <= 100 && DURATION.test(text) }],
  ['email', { example: 'ada@example.org', cost: 60, test: isEmail }],
  ['hostname', { example: 'example.org', cost: 60, test: isHostname }],
  ['ipv4', { example: '192.0.2.1', cost: 8, test: (text) => IPV4.test(text) }],
  ['uri', { example: 'https://example.org/a', cost: 8, test: (text) => SCHEME.test(text) && !NOT_IN_URI.test(text) }],
  ['uuid', { example: '123e4567-e89b-42d3-a456-426614174000', cost: 8, test: (text) => UUID.test(text) }],
]);
