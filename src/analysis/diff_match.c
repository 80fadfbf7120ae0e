/* Which functions of two builds are the same. */
#include <ctype.h>

#include "analysis/diff.h"

#define UNNAMED "[unnamed]"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* A name in a module, on one side. All its clones share it. */
struct candidate {
	tt_string name, module;
	enum tt_module_kind kind;
	bool has_lines;
	uint32_t function; /* In the diff; TT_NONE until it has one. */
};

struct candidates {
	TT_VECTOR(struct candidate) list;
	uint32_t *of_label;
};

/* What must agree besides the name. Each round pairs what the earlier ones left. */
enum round {
	SAME_MODULE,
	SAME_LIBRARY, /* In any version. */
	ANY_MODULE,   /* A renamed program, or code that moved. */
	ROUNDS
};

static size_t dotted_mark_length(const char *at)
{
	static const char *const words[] = {
		"part",	  "isra",  "constprop",	  "cold",    "lto_priv",   "llvm",
		"__uniq", "clone", "specialized", "argprom", "localalias", "__part",
	};
	const char *end = at;
	while (*end == '.') {
		size_t length = 0;
		for (size_t i = 0; !length && i < TT_COUNT(words); i++)
			if (strncmp(end + 1, words[i], strlen(words[i])) == 0)
				length = strlen(words[i]);
		if (!length && end > at)
			length = strspn(end + 1, HEX_DIGITS "ABCDEF");
		if (!length)
			return 0;
		end += 1 + length;
	}
	return *end ? 0 : (size_t)(end - at);
}

/* The length of the mark that starts at `at`, or 0. */
static size_t mark_length(const char *at)
{
	enum {
		RUST_HASH = 16,
		SHORTEST_CRATE_HASH = 12
	};
	if (*at == '.')
		return dotted_mark_length(at);
	if (*at == ' ' && (!strncmp(at, " [clone .", 9) || !strncmp(at, " (.", 3))) {
		size_t length = strcspn(at, "])");
		return length + (at[length] != 0);
	}
	if (*at == ':' && !strncmp(at, "::h", 3) && strspn(at + 3, HEX_DIGITS) == RUST_HASH)
		return strchr(". ", at[3 + RUST_HASH]) ? 3 + RUST_HASH : 0;
	size_t digits =
		*at == '[' && isalnum((unsigned char)at[-1]) ? strspn(at + 1, HEX_DIGITS) : 0;
	return digits >= SHORTEST_CRATE_HASH && !strncmp(at + 1 + digits, "]::", 3) ? digits + 2
										    : 0;
}

void tt_strip_clone_marks(char *name)
{
	if (!*name)
		return;
	char *kept = name + 1;
	for (const char *at = kept; *at;) {
		size_t length = mark_length(at);
		if (length)
			at += length;
		else
			*kept++ = *at++;
	}
	*kept = 0;
}

static uint64_t build_of(const struct tt_profile *profile, uint32_t index)
{
	const struct tt_module *module = &profile->modules.items[index];
	const char *name = tt_module_name(profile, index);
	uint64_t build = module->build_id.length
				 ? tt_hash_bytes(module->build_id.bytes, module->build_id.length)
				 : tt_hash_u64(module->file_size) ^ module->modified;
	return build ^ tt_hash_bytes(name, strlen(name));
}

static bool is_offset(const char *name, const char *module)
{
	size_t length = strlen(module);
	return !strncmp(name, module, length) && !strncmp(name + length, "+0x", 3);
}

/* An offset means something only in one build, so otherwise a module's unnamed code is one. */
static bool describe_label(struct tt_profile *names, const struct tt_profile *profile,
			   uint32_t label, const struct tt_map *other_builds,
			   struct candidate *candidate)
{
	uint32_t index =
		label < profile->functions.count ? profile->functions.items[label].module : 0;
	const char *name = tt_label_name(profile, label);
	const char *module = tt_module_name(profile, index);
	enum tt_module_kind kind = profile->modules.items[index].kind;
	if (is_offset(name, module) &&
	    (kind == TT_MODULE_JIT || kind == TT_MODULE_UNKNOWN ||
	     tt_map_get(other_builds, build_of(profile, index)) == TT_NONE))
		name = UNNAMED;
	TT_AUTO_FREE char *bare = strdup(name);
	if (!bare)
		return false;
	if (kind != TT_MODULE_JIT)
		tt_strip_clone_marks(bare);
	*candidate =
		(struct candidate){tt_profile_string(names, bare), tt_profile_string(names, module),
				   kind, .function = TT_NONE};
	return candidate->name != TT_NONE && candidate->module != TT_NONE;
}

static bool find_candidates(struct tt_diff *diff, size_t side, struct candidates *found)
{
	const struct tt_profile *profile = diff->sides[side].selection->profile;
	const struct tt_profile *other = diff->sides[!side].selection->profile;
	TT_CLEANUP(tt_map_free) struct tt_map builds = {0};
	TT_CLEANUP(tt_map_free) struct tt_map index = {0};
	for (uint32_t i = 0; i < other->modules.count; i++)
		if (!tt_map_put(&builds, build_of(other, i), i))
			return false;
	size_t size = (profile->functions.count + TT_EXTRA_LABELS) * sizeof(uint32_t);
	if (!(found->of_label = malloc(size)))
		return false;
	memset(found->of_label, 0xff, size);
	tt_vector_each(path, &diff->sides[side].paths.nodes) {
		if (path->label == TT_NONE || found->of_label[path->label] != TT_NONE)
			continue;
		struct candidate candidate;
		if (!describe_label(diff->names, profile, path->label, &builds, &candidate))
			return false;
		uint32_t at = tt_map_intern(&index, tt_pair(candidate.name, candidate.module),
					    (uint32_t)found->list.count);
		if (at == TT_NONE ||
		    (at == found->list.count && !tt_vector_push(&found->list, candidate)))
			return false;
		found->of_label[path->label] = at;
	}
	tt_vector_each(location, &profile->locations)
		if (location->line && found->of_label[location->function] < found->list.count)
			found->list.items[found->of_label[location->function]].has_lines = true;
	return true;
}

static uint64_t key_of(const struct tt_diff *diff, const struct candidate *candidate,
		       enum round round)
{
	if (round == SAME_LIBRARY) {
		const char *module = tt_profile_text(diff->names, candidate->module);
		return tt_hash_bytes(module, strcspn(module, ".-" DIGITS)) + candidate->name;
	}
	return tt_pair(candidate->name, round == SAME_MODULE ? candidate->module
							     : candidate->kind == TT_MODULE_KERNEL);
}

static bool add_function(struct tt_diff *diff, struct candidate *candidate)
{
	candidate->function = (uint32_t)diff->functions.count;
	return tt_vector_push(
		&diff->functions,
		(struct tt_diff_function){tt_profile_text(diff->names, candidate->name),
					  tt_profile_text(diff->names, candidate->module),
					  candidate->kind});
}

static bool pair_up(struct tt_diff *diff, struct candidates *sides, enum round round)
{
	TT_CLEANUP(tt_map_free) struct tt_map waiting = {0};
	struct candidate *olds = sides[TT_BEFORE].list.items;
	for (uint32_t i = 0; i < sides[TT_BEFORE].list.count; i++)
		if (olds[i].function == TT_NONE &&
		    tt_map_intern(&waiting, key_of(diff, &olds[i], round), i) == TT_NONE)
			return false;
	tt_vector_each(candidate, &sides[TT_AFTER].list) {
		if (candidate->function != TT_NONE)
			continue;
		uint32_t old = tt_map_get(&waiting, key_of(diff, candidate, round));
		if (old >= sides[TT_BEFORE].list.count || olds[old].function != TT_NONE)
			continue;
		if (!add_function(diff, candidate))
			return false;
		olds[old].function = candidate->function;
	}
	return true;
}

static bool relabel(struct tt_diff *diff, size_t side, struct candidates *candidates)
{
	tt_vector_each(candidate, &candidates->list) {
		if (candidate->function == TT_NONE && !add_function(diff, candidate))
			return false;
		struct tt_diff_function *function = &diff->functions.items[candidate->function];
		function->has_lines[side] = candidate->has_lines;
		function->modules[side] = candidate->module;
	}
	tt_vector_each(path, &diff->sides[side].paths.nodes)
		if (path->label != TT_NONE)
			path->label =
				candidates->list.items[candidates->of_label[path->label]].function;
	return true;
}

bool tt_diff_match(struct tt_diff *diff)
{
	struct candidates sides[TT_SIDES] = {0};
	bool done = find_candidates(diff, TT_BEFORE, &sides[TT_BEFORE]) &&
		    find_candidates(diff, TT_AFTER, &sides[TT_AFTER]);
	for (enum round round = 0; done && round < ROUNDS; round++)
		done = pair_up(diff, sides, round);
	for (size_t side = 0; side < TT_SIDES; side++) {
		done = done && relabel(diff, side, &sides[side]);
		tt_vector_free(&sides[side].list);
		free(sides[side].of_label);
	}
	return done;
}
