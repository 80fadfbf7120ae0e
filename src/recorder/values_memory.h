/* All the mappings of each live process, to say where a data address lies. */
#pragma once

#include "process/space.h"
#include "recorder/texts.h"
#include "source/record.h"

/* All zeros is an empty one. */
struct tt_memories {
	TT_VECTOR(struct tt_memory) processes;
	struct tt_map by_pid;
	/* Apart from the recording, which gets only the names of mappings that were hit. */
	struct tt_profile *names;
	struct tt_texts texts;
};

void tt_memories_free(struct tt_memories *memories);
/* Follows a mapping, fork or exec. */
struct tt_error *tt_memories_apply(struct tt_memories *memories, const struct tt_record *record);
void tt_memories_forget(struct tt_memories *memories, uint32_t pid);
/* A file's path, or a word such as "[heap]". */
const char *tt_memories_name(const struct tt_memories *memories, uint32_t pid, uint64_t address);
