#include "symbol/jit.h"

#include "process/loads.h"
#include "profile/samples.h"
#include "symbol/jit_timeline.h"

/* What a recorded node stands for, during an era. */
struct translation {
	struct tt_era era;
	uint32_t node;
};

struct resolver {
	struct tt_profile *profile;
	struct tt_timeline *timeline;
	struct translation *translations; /* By node. */
	TT_VECTOR(uint32_t) path;
	struct tt_map frames; /* By recorded frame and load. */
	struct tt_sample_encoder encoder;
	TT_VECTOR(struct tt_attachment) values;
};

static bool awaits_listing(const struct tt_module *module)
{
	return module->kind == TT_MODULE_JIT && module->dump_path && !module->listed;
}

static struct tt_error *list_module(struct tt_listing *listing)
{
	struct tt_module *module = &listing->profile->modules.items[listing->module];
	module->listed = true;
	tt_addresses_sort(&listing->hits);
	TT_AUTO_CLOSE int fd = -1;
	TT_TRY(tt_dump_open(tt_profile_text(listing->profile, module->dump_path),
			    module->dump_inode, module->owner, &fd));
	return tt_list_dump(listing, fd);
}

struct tt_error *tt_jit_list_the_rest(struct tt_profile *profile)
{
	TT_AUTO_FREE tt_addresses *hits = calloc(profile->modules.count, sizeof(*hits));
	TT_TRY_ALLOC(hits);
	bool ok = true;
	tt_vector_each(frame, &profile->frames)
		if (awaits_listing(&profile->modules.items[frame->module]))
			ok &= tt_vector_push(&hits[frame->module], frame->address);
	for (uint32_t i = 0; i < profile->modules.count; i++) {
		if (ok && hits[i].count)
			ok = tt_listing_warn(
				profile, list_module(&(struct tt_listing){profile, i, hits[i]}));
		tt_vector_free(&hits[i]);
	}
	TT_TRY_ALLOC(ok);
	return NULL;
}

static struct tt_jit_line line_at(const struct tt_profile *profile, const struct tt_jit_load *load,
				  uint64_t offset)
{
	if (!load->line_count ||
	    (uint64_t)load->first_line + load->line_count > profile->jit_lines.count)
		return (struct tt_jit_line){0};
	/* A prologue, which may come before the first line, counts as that line. */
	const struct tt_jit_line *line = &profile->jit_lines.items[load->first_line];
	for (size_t left = load->line_count; left > 1; left -= left / 2)
		line += line[left / 2].offset <= offset ? left / 2 : 0;
	return *line;
}

static bool add_frame(struct tt_profile *profile, struct tt_frame frame,
		      const struct tt_jit_load *load)
{
	struct tt_jit_line first = line_at(profile, load, 0);
	struct tt_jit_line here = line_at(profile, load, frame.address - load->start);
	struct tt_function function = {
		.name = load->name, .module = frame.module, .file = first.file, .line = first.line};
	struct tt_location location = {tt_profile_function(profile, &function), here.file,
				       here.line};
	frame.first_location = (uint32_t)profile->locations.count;
	frame.location_count = 1;
	return location.function != TT_NONE && tt_vector_push(&profile->locations, location) &&
	       tt_vector_push(&profile->frames, frame);
}

static uint32_t frame_at(struct resolver *resolver, uint32_t frame, uint64_t microseconds,
			 struct tt_era *era)
{
	struct tt_profile *profile = resolver->profile;
	uint32_t load = tt_timeline_find(resolver->timeline, frame, microseconds, era);
	if (load == TT_NONE || !profile->jit_loads.items[load].name)
		return frame;
	uint32_t fresh = (uint32_t)profile->frames.count;
	uint32_t index = tt_map_intern(&resolver->frames, tt_pair(frame, load), fresh);
	return index != fresh || add_frame(profile, profile->frames.items[frame],
					   &profile->jit_loads.items[load])
		       ? index
		       : TT_NONE;
}

static bool holds_at(const struct translation *translation, uint64_t microseconds)
{
	return translation->era.first <= microseconds && microseconds <= translation->era.last;
}

static uint32_t stack_at(struct resolver *resolver, uint32_t node, uint64_t microseconds)
{
	struct tt_profile *profile = resolver->profile;
	struct translation *translations = resolver->translations;
	for (; !holds_at(&translations[node], microseconds);
	     node = profile->stacks.items[node].parent)
		if (!tt_vector_push(&resolver->path, node))
			return TT_NONE;
	struct translation known = translations[node];
	while (resolver->path.count) {
		node = resolver->path.items[--resolver->path.count];
		struct tt_stack recorded = profile->stacks.items[node];
		uint32_t frame = frame_at(resolver, recorded.frame, microseconds, &known.era);
		if (frame == TT_NONE)
			return TT_NONE;
		bool same = frame == recorded.frame && known.node == recorded.parent;
		known.node = same ? node : tt_profile_stack(profile, known.node, frame);
		if (known.node == TT_NONE)
			return TT_NONE;
		translations[node] = known;
	}
	return known.node;
}

static bool start_translations(struct resolver *resolver)
{
	size_t count = resolver->profile->stacks.count;
	resolver->translations = calloc(count, sizeof(*resolver->translations));
	if (!resolver->translations)
		return false;
	for (uint32_t node = 0; node < count; node++) {
		struct tt_era era = node < TT_ROOT_COUNT ? (struct tt_era){0, UINT64_MAX}
							 : (struct tt_era){1, 0};
		resolver->translations[node] = (struct translation){era, node};
	}
	return true;
}

static bool resolve_sample(struct resolver *resolver, struct tt_sample_decoder *decoder)
{
	struct tt_sample_entry sample = decoder->sample;
	sample.stack = stack_at(resolver, sample.stack, sample.time / TT_MICROSECOND);
	resolver->values.count = 0;
	for (struct tt_attachment value; tt_sample_take_value(decoder, &value);)
		if (!tt_vector_push(&resolver->values, value))
			return false;
	return sample.stack != TT_NONE &&
	       tt_sample_encode(&resolver->encoder, &sample, resolver->values.items,
				resolver->values.count);
}

static void free_resolver(struct resolver *resolver)
{
	tt_timeline_free(resolver->timeline);
	free(resolver->translations);
	tt_vector_free(&resolver->path);
	tt_map_free(&resolver->frames);
	tt_vector_free(&resolver->encoder.entries);
	tt_vector_free(&resolver->values);
}

struct tt_error *tt_jit_resolve(struct tt_profile *profile)
{
	if (!profile->jit_loads.count)
		return NULL;
	TT_CLEANUP(free_resolver) struct resolver resolver = {profile, tt_timeline_new(profile)};
	TT_TRY_ALLOC(resolver.timeline && tt_profile_index_names(profile) &&
		     start_translations(&resolver));
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	while (tt_sample_decode(&decoder))
		TT_TRY_ALLOC(resolve_sample(&resolver, &decoder));
	tt_vector_each(block, &profile->blocks)
		free(block->entries);
	profile->blocks.count = 0;
	tt_vector_free(&profile->jit_loads);
	tt_vector_free(&profile->jit_lines);
	TT_TRY_ALLOC(tt_sample_encoder_store(&resolver.encoder, profile));
	return NULL;
}
