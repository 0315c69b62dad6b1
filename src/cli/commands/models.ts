import { rm } from 'node:fs/promises';
import { Argument, type Command } from 'commander';
import { LOCAL_MODELS, type LocalModel, modelsFor } from '../../research/meaning/catalogue.js';
import { modelsFolder, revisionsFolderOf } from '../../research/meaning/store.js';
import { examples } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { listModels, modelLines } from '../models/listing.js';

const roleArgument = (about: string): Argument =>
  new Argument('[role]', `${about} (default: both)`).choices(LOCAL_MODELS.map(({ role }) => role));

export function addModelsCommands(program: Command, cli: Invocation): void {
  async function show(more: object = {}): Promise<void> {
    const result = { folder: modelsFolder(), models: await listModels(), ...more };
    cli.print(result, ({ folder, models }) => [...modelLines(models), '', `Folder: ${folder}`]);
  }

  const models = program
    .command('models')
    .description('download, list or remove the local models that search and judge by meaning')
    .addHelpText('after', examples('models pull', 'models list'));
  models
    .command('pull')
    .description("download the models into the user's cache, or check and repair them; every node then uses them")
    .addArgument(roleArgument('only what this role needs'))
    .addHelpText('after', examples('models pull', 'models pull embedder'))
    .action(async (role?: LocalModel['role']) => {
      const { pullWithProgress } = await import('../models/pull-progress.js');
      await show({ downloaded: await pullWithProgress(role ? modelsFor(role) : LOCAL_MODELS, interruption()) });
    });
  models
    .command('list')
    .description('show which models are downloaded')
    .addHelpText('after', examples('models list'))
    .action(() => show());
  models
    .command('remove')
    .description('delete the models from the cache')
    .addArgument(roleArgument('only this model'))
    .addHelpText('after', examples('models remove', 'models remove judge'))
    .action(async (role?: string) => {
      const chosen = LOCAL_MODELS.filter((model) => role === undefined || role === model.role);
      for (const model of chosen) await rm(revisionsFolderOf(model), { recursive: true, force: true });
      await show();
    });
}
