#include "self/notes.h"

#include <ticktally/labels.h>

bool tt_notes_listener_possible;

void tt_notes_set_region(const char *path, size_t length)
{
	(void)path, (void)length;
}

void tt_labels_send_to(const char *path)
{
	(void)path;
}
