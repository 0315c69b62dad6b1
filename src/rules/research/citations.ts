export * from '../knowledge/citations.js';
