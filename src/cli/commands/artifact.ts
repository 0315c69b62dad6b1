import type { Command } from 'commander';
import { SocietyError } from '../../errors.js';
import { formatBytes } from '../../protocol/limits.js';
import { examples } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { harmless } from '../terminal/text.js';

export function addArtifactCommands(program: Command, cli: Invocation): void {
  program
    .command('artifact')
    .description("read a result's artifacts")
    .addHelpText('after', examples('artifact get CID -o chart.png'))
    .command('get')
    .description('write an artifact to a file or a folder, or print one that is text')
    .argument('<cid>', 'as "chain show" lists it')
    .option('-o, --output <path>', 'where to write it; a file is replaced, and a folder must be new or empty')
    .addHelpText('after', examples('artifact get CID -o chart.png', 'artifact get CID'))
    .action((cid: string, { output }: { output?: string }) =>
      cli.withDaemon(async (client) => {
        if (output === '-') throw new SocietyError('invalid_input', '-o takes a path. To print text, leave it out.');
        if (output !== undefined) {
          const saved = await client.saveArtifact(cid, output, { signal: interruption() });
          return cli.print(saved, ({ size, path }) => [`Wrote ${formatBytes(size)} to ${path}.`]);
        }
        const artifact = await client.getArtifact(cid);
        if (cli.isJson) cli.print(artifact, () => []);
        else process.stdout.write(process.stdout.isTTY ? harmless(artifact.content) : artifact.content);
      }),
    );
}
