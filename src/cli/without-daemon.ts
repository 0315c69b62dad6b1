import { SocietyError } from '../errors.js';

/** For a command that works on the home's files itself if no daemon is running there. */
export function orWithoutDaemon(withDaemon: Promise<void>, without: () => Promise<void>): Promise<void> {
  return withDaemon.catch((error: unknown) => {
    if (error instanceof SocietyError && error.code === 'no_daemon') return without();
    throw error;
  });
}
