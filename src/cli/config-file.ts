/**
 * Reads a command's flags from a file. Keys, types and checks come from the declared flags, so none can be left out.
 * `triggers` is the one key that is no flag.
 */
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Command, InvalidArgumentError, type Option, type OptionValues } from 'commander';
import { withHomeFolder } from '../api/home-files.js';
import { SocietyError } from '../errors.js';
import type { Shape } from '../input/conform.js';
import { isFields } from '../input/data.js';
import { didYouMean } from '../near-names.js';
import { absolutePath } from './flags.js';
import { readDataFile } from './plan/data-file.js';

const FILE_NAMES = ['config.yaml', 'config.yml', 'config.json'];

const takesPath = ({ flags }: Option): boolean => /<(file|dir|folder|module)>/.test(flags);
const takesQuantity = ({ flags }: Option): boolean => /<(n|port|time|size|in,out)>/.test(flags);
const takesPairs = ({ flags }: Option): boolean => /<name=\w+>/.test(flags);
const takesPaths = ({ flags }: Option): boolean => flags.includes('<name=path>');
const takesList = ({ description }: Option): boolean => description.includes('repeatable');
const refusal = (message: string): SocietyError => new SocietyError('invalid_input', message);

/** Call it last: each switch declared by then gets a `--no-` form, with which to overrule the file. */
export function addConfigFlags(command: Command): Command {
  const switches = command.options.filter((option) => option.isBoolean());
  command
    .optionsGroup('Config file options:')
    .option('--config <file>', 'these flags as YAML or JSON (default: config.yaml in the home)', absolutePath)
    .option('--no-config', 'read no file');
  for (const option of switches) command.option(`--no-${option.name()}`, `turn off the file's ${option.name()}`);
  return command;
}

export function configFileIn(home: string): string | undefined {
  const [path, another] = FILE_NAMES.map((name) => join(home, name)).filter((candidate) => existsSync(candidate));
  if (another) throw refusal(`Both ${path} and ${another} exist. Keep one, or choose with --config.`);
  return path;
}

function unknownKey(key: string, command: Command, keys: string[]): SocietyError {
  if (command.parent?.options.some((option) => option.name() === key)) {
    return refusal(`"${key}" cannot be set in this file. Give --${key} on the command line.`);
  }
  if (key.startsWith('no-') && keys.includes(key.slice(3)))
    return refusal(`write "${key.slice(3)}: false" for "${key}".`);
  const stem = (name: string): string => name.toLowerCase().replace(/[^a-z]|(ies|s|y)$/g, '');
  const meant = keys.find((known) => stem(known) === stem(key));
  const all = `The keys are the flags of "${command.name()}": ${keys.join(', ')}.`;
  const remedy = meant ? `Write "${meant}".` : didYouMean(key, ['triggers']).trim() || all;
  return refusal(`unknown key "${key}". ${remedy}`);
}

/** Each flag parses its own text, so only switches, choices and free text need to be told apart here. */
function shapeOf(option: Option): Shape {
  if (option.isBoolean()) return { type: 'boolean' };
  const one = takesQuantity(option) ? {} : { type: 'string', enum: option.argChoices };
  if (takesPairs(option)) return {};
  return takesList(option) ? { ...one, items: one } : one;
}

function textsOf(option: Option, written: unknown): string[] {
  const key = option.name();
  if (Array.isArray(written) && !takesList(option)) throw refusal(`${key}: Give one value, not a list.`);
  const pairsOf = (item: unknown): unknown[] =>
    takesPairs(option) && isFields(item)
      ? Object.entries(item).flatMap(([name, values]) =>
          (takesPaths(option) ? [values].flat() : [values]).map((value) =>
            value === null || typeof value === 'object' ? value : `${name}=${value}`,
          ),
        )
      : [item];
  return (Array.isArray(written) ? written : [written]).flatMap(pairsOf).map((item: unknown) => {
    const text = typeof item === 'string' ? item.trim() : '';
    if (text !== '') return text;
    const forms = `${option.flags.split(' ').at(-1)}${takesList(option) ? ', or a list of them' : ''}`;
    throw refusal(`${key}: Give ${forms}.${isFields(item) ? ' Put text that holds ": " in quotes.' : ''}`);
  });
}

function settingOf(option: Option, written: unknown, folder: string): unknown {
  if (option.isBoolean()) {
    if (typeof written === 'boolean') return written;
    throw refusal(`${option.name()}: Give true or false.`);
  }
  // Not the same as unset: `trust: []` is nobody, and `listen: []` is nowhere.
  const none = takesList(option) ? [] : undefined;
  return textsOf(option, written).reduce((earlier: unknown, text) => {
    const inFolder = (path: string): string => resolve(folder, withHomeFolder(path));
    const named = option.flags.includes('<name=dir>') ? text.replace(/(?<==).+/s, inFolder) : text;
    const value = takesPath(option) ? inFolder(text) : named;
    try {
      return option.parseArg ? option.parseArg(value, earlier) : value;
    } catch (error) {
      if (!(error instanceof InvalidArgumentError)) throw error;
      throw refusal(`${option.name()}: ${takesPath(option) ? `${value}: ` : ''}${error.message}`);
    }
  }, none);
}

/** What the command would have parsed from the same flags. */
export async function readConfig(command: Command, path: string): Promise<OptionValues> {
  const settable = command.options.filter((option) => !option.negate && option.name() !== 'config');
  const options = new Map(settable.map((option) => [option.name(), option]));
  const properties = Object.fromEntries(settable.map((option) => [option.name(), shapeOf(option)]));
  const { conformTo } = await import('../input/conform.js');
  const { readTriggers } = await import('./triggers/config.js');

  function check(parsed: unknown): OptionValues {
    const { triggers, ...flags } = isFields(parsed) ? parsed : {};
    const data = conformTo({ properties }, isFields(parsed) ? flags : parsed);
    if (data === undefined || data === null) return {};
    if (!isFields(data)) throw refusal('Write one "key: value" to a line, such as "name: ada".');
    const settings = Object.entries(data).map(([key, written]) => {
      const option = options.get(key);
      if (!option) throw unknownKey(key, command, [...options.keys()]);
      return [option.attributeName(), settingOf(option, written, dirname(path))];
    });
    if (triggers !== undefined && triggers !== null) settings.push(['triggers', readTriggers(triggers, dirname(path))]);
    return Object.fromEntries(settings);
  }
  const folderFields = settable.filter(({ flags }) => /<(dir|folder)>/.test(flags)).map((option) => option.name());
  return readDataFile(path, 'invalid_input', check, { holdsSecrets: true, folderFields });
}
