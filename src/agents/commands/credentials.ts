/** The user's SSH and cloud credentials, and the sockets that would use them on a command's behalf. */
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { loginFiles } from '../acp/presets.js';
import { isWithin } from './hidden-paths.js';

const IN_HOME = [
  '.ssh .gnupg .netrc .git-credentials .password-store .1password .vault-token',
  '.aws .azure .kube .oci .boto .s3cfg .fly .docker/config.json .docker/run .terraform.d/credentials.tfrc.json',
];
const IN_CONFIG = 'gcloud gh glab-cli git/credentials doctl hcloud rclone op';
/** Not the whole folder, because some version managers keep programs there. */
const IN_RUNTIME = 'bus systemd gnupg keyring gcr ssh-agent.socket openssh_agent docker.sock podman';
const VARIABLES = [
  'SSH_AUTH_SOCK GNUPGHOME KUBECONFIG AZURE_CONFIG_DIR CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS',
  'AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE',
];

const under = (folder: string, names: string): string[] => names.split(' ').map((name) => join(folder, name));

/** Leaves out what the command has been given: what is in `own`, and what a variable among `passed` points to. */
export function credentialPaths(passed: readonly string[], own: readonly string[]): string[] {
  const { env } = process;
  const pathsIn = (names: readonly string[]): string[] => names.flatMap((name) => env[name]?.split(delimiter) ?? []);
  const given = pathsIn(passed);
  return [
    ...under(homedir(), IN_HOME.join(' ')),
    ...under(env.XDG_CONFIG_HOME || join(homedir(), '.config'), IN_CONFIG),
    ...under(env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`, IN_RUNTIME),
    '/var/run/docker.sock',
    ...pathsIn(VARIABLES.join(' ').split(' ')),
    ...loginFiles(),
  ].filter(
    (path) =>
      path !== '' &&
      !given.includes(path) &&
      !own.some((folder) => isWithin(folder, path) && !isWithin(folder, homedir())),
  );
}
