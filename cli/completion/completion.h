/* `ticktally --complete WORD...`, which the scripts in packaging/completions ask what to offer.
 * The first line of the answer is one of:
 *
 *   words            Each further line is a whole word, a tab and a description.
 *   files N GLOB...  Folders, and files that match a glob, after the word's first N characters.
 *   program N        The words from the Nth, counting from 1, are another program's command line.
 */
#pragma once

/* `words` follow "ticktally" and end with NULL. The last is the one being typed. */
void completion_print(char **words);
