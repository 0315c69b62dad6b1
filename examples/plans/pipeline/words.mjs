// The three commands of plan.yaml: node words.mjs split FOLDER | count | merge
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';

const { SOCIETY_STEP_FILE, SOCIETY_INPUT_DIR, SOCIETY_OUTPUT_DIR } = process.env;
const step = JSON.parse(readFileSync(SOCIETY_STEP_FILE, 'utf8'));

// The name comes from another agent, so it is kept from leaving the folder.
const read = (stepId, name) => gunzipSync(readFileSync(join(SOCIETY_INPUT_DIR, stepId, basename(name)))).toString();
const write = (name, text) => writeFileSync(join(SOCIETY_OUTPUT_DIR, name), gzipSync(text));

const commands = {
  split(folder) {
    const pages = readdirSync(folder).filter((name) => name.endsWith('.md'));
    const names = Array.from({ length: step.params.shards }, (_, shard) => `shard-${shard}.gz`);
    for (const [shard, name] of names.entries()) {
      const own = pages.filter((_, at) => at % names.length === shard);
      write(name, own.map((page) => readFileSync(join(folder, page), 'utf8')).join('\n'));
    }
    return JSON.stringify(names);
  },

  count() {
    const words =
      read('split', step.item)
        .toLowerCase()
        .match(/\p{L}+/gu) ?? [];
    const counts = new Map();
    for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
    write('counts.json.gz', JSON.stringify([...counts]));
    return JSON.stringify(words.length);
  },

  merge() {
    const counts = new Map();
    for (const { step_id } of step.inputs)
      for (const [word, count] of JSON.parse(read(step_id, 'counts.json.gz')))
        counts.set(word, (counts.get(word) ?? 0) + count);
    const ranked = [...counts].sort(([, a], [, b]) => b - a);
    write('words.json.gz', JSON.stringify(ranked));
    const total = step.inputs.reduce((sum, { output }) => sum + output, 0);
    return `Counted ${total} words. The commonest is "${ranked[0]?.[0]}".`;
  },
};

const [name, ...args] = process.argv.slice(2);
console.log(commands[name](...args));
