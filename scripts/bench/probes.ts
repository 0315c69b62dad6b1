/** The measurements that every child process takes of itself when it is asked. */
import { writeFile } from 'node:fs/promises';
import { Session } from 'node:inspector/promises';
import { Counter } from './counter.js';
import { stamp } from './scale/stopwatch.js';

const SAMPLE_INTERVAL_MICROSECONDS = 250;

const counter = new Counter();
const inspector = new Session();

export const PROBES = {
  processorMs: () => stamp().processor,
  startCounting: () => counter.start(),
  stopCounting: () => counter.stop(),
  async startProfile() {
    inspector.connect();
    await inspector.post('Profiler.enable');
    await inspector.post('Profiler.setSamplingInterval', { interval: SAMPLE_INTERVAL_MICROSECONDS });
    await inspector.post('Profiler.start');
  },
  async saveProfile(file: string) {
    const { profile } = await inspector.post('Profiler.stop');
    inspector.disconnect();
    await writeFile(file, JSON.stringify(profile));
  },
};
