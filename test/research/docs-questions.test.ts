/** With no models, the first finding answers a newcomer's question about the docs. */
import { testDocsQuestions } from './ask-docs.js';

testDocsQuestions(['Which version of Node do I need?', 'What happens to a chain when its leader goes offline?']);
