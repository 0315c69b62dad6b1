export * from '../../mission-kinds/research.js';
