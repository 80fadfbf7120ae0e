#pragma once

/* Sends the calling thread's open regions to a recorder that has just begun to listen. */
void tt_regions_tell_recorder(void);
