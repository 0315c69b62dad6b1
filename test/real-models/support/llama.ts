/** SmolLM2 under llama.cpp's server, on loopback. What it needs is installed in the tests' cache on the first run. */
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { cachedVenv } from '../../support/python.js';

const REPOSITORY = 'HuggingFaceTB/SmolLM2-360M-Instruct';
const REVISION = 'a10cc1512eabd3dde888204e902eca88bddb4951';
const PYTHON_PACKAGES = ['gguf==0.19.0', 'huggingface_hub==2.8.0', 'safetensors==0.8.0'];
const CONVERTER = fileURLToPath(new URL('to_gguf.py', import.meta.url));
export const CONTEXT_TOKENS = 4096;

const folder = join(process.env.SOCIETY_TEST_CACHE as string, 'llama');
const isOnPath = (program: string) => !spawnSync(program, ['--version']).error;
const run = (program: string, ...args: string[]) =>
  execFileSync(program, args, {
    stdio: ['ignore', 'ignore', 'inherit'],
    env: { ...process.env, HF_HOME: join(folder, 'hub') },
  });

export function reasonToSkip(): string | undefined {
  if (!isOnPath('python3')) return 'python3 is missing';
  return isOnPath('llama-server') || isOnPath('micromamba')
    ? undefined
    : 'neither llama-server nor micromamba is there';
}

function serverProgram(): string {
  if (isOnPath('llama-server')) return 'llama-server';
  const prefix = join(folder, 'server');
  const program = join(prefix, 'bin', 'llama-server');
  if (!existsSync(program)) run('micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', 'llama.cpp=*=cpu*');
  return program;
}

async function modelFile(): Promise<string> {
  const file = join(folder, `${REVISION}.gguf`);
  if (existsSync(file)) return file;
  const { python } = await cachedVenv(PYTHON_PACKAGES);
  run(python, CONVERTER, REPOSITORY, REVISION, `${file}.partial`);
  renameSync(`${file}.partial`, file);
  return file;
}

/** `model` is the name that `--model` takes. With no sampling, one prompt gives one answer. */
export async function startLlama(): Promise<{ model: string; stop(): void }> {
  mkdirSync(folder, { recursive: true });
  const flags = [
    '--host',
    '127.0.0.1',
    '--port',
    '0',
    '--ctx-size',
    `${CONTEXT_TOKENS}`,
    '--parallel',
    '1',
    '--temp',
    '0',
  ];
  const file = await modelFile();
  const server = spawn(serverProgram(), ['--model', file, ...flags], { stdio: ['ignore', 'ignore', 'pipe'] });
  const said: string[] = [];
  for await (const line of createInterface(server.stderr)) {
    said.push(line);
    const url = /listening on (http:\S+)/.exec(line)?.[1];
    if (!url) continue;
    server.stderr.resume();
    return { model: `${url}/v1#smollm2`, stop: () => void server.kill('SIGKILL') };
  }
  throw new Error(`llama-server ended before it listened:\n${said.slice(-20).join('\n')}`);
}
