import type { Parents } from './geometry.js';
import { layOut } from './layout.js';

addEventListener('message', ({ data }: MessageEvent<Parents>) => postMessage(layOut(data)));
