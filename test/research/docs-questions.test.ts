/** With no models, the first finding answers a newcomer's question about the docs. */
import { testDocsQuestions } from './ask-docs.js';

testDocsQuestions();
