/** With the local models, the first finding answers a newcomer's question about the docs. */
import { testDocsQuestions } from '../research/ask-docs.js';

testDocsQuestions(['Can an agent review its own work?', 'How long is a dashboard link valid?']);
