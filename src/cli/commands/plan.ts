import type { Command } from 'commander';
import { nameOfFile } from '../../input/read-text.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { checkedPlan } from '../plan/checked.js';
import { mermaidLines } from '../plan/mermaid.js';
import { type ParamFlags, paramOption, withArgs } from '../plan/params.js';
import { summaryLines, summaryOf } from '../plan/summary.js';

const FILE = 'a plan in JSON or YAML, or - for stdin';

export function addPlanCommands(program: Command, cli: Invocation): void {
  const plans = program
    .command('plan')
    .description('check or draw a plan file, with no daemon')
    .addHelpText('after', examples('plan check plan.yaml', 'plan graph plan.yaml'));

  plans
    .command('check')
    .description('check a plan and the files that it uses, and say what it needs')
    .argument('<file>', FILE)
    .addOption(paramOption())
    .addHelpText('after', examples('plan check plan.yaml', 'plan check plan.yaml --param repo=acme/shop'))
    .action(async (file: string, { param }: ParamFlags) => {
      const { plan, steps } = await checkedPlan(file);
      const summary = summaryOf(param ? await withArgs(plan, param) : plan, steps);
      cli.print(summary, () => summaryLines(nameOfFile(file), summary));
    });

  plans
    .command('graph')
    .description('print a plan as a Mermaid flowchart')
    .argument('<file>', FILE)
    .addHelpText('after', examples('plan graph plan.yaml > plan.mmd'))
    .action(async (file: string) => {
      const lines = mermaidLines((await checkedPlan(file)).steps);
      cli.print({ mermaid: lines.join('\n') }, () => lines);
    });

  plans
    .command('schema')
    .description('print the JSON Schema of a plan file, for an editor')
    .addHelpText('after', examples('plan schema > plan.schema.json'))
    .action(async () => {
      const schema = (await import('../../input/editor-schema.js')).editorSchema();
      cli.print(schema, () => [JSON.stringify(schema, undefined, 2)]);
    });
}
