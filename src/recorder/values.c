#include "recorder/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <ticktally/record.h>

#include "event/event.h"
#include "profile/place.h"
#include "source/values/hardware.h"

static bool is_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ ||
						    attr->config == PERF_COUNT_SW_ALIGNMENT_FAULTS);
}

void tt_values_request(struct perf_event_attr *attr, bool leads_group, uint32_t flags)
{
	enum tt_ibs ibs = tt_ibs_unit(attr);
	if (is_fault(attr) || attr->type == PERF_TYPE_BREAKPOINT || ibs == TT_IBS_OP ||
	    flags & TT_RECORD_ADDRESSES) {
		attr->sample_type |= PERF_SAMPLE_ADDR;
		attr->mmap_data = 1;
	}
	if (flags & TT_RECORD_ADDRESSES && !tt_event_is_counted_by_kernel(attr))
		attr->sample_type |= PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	if (attr->type == PERF_TYPE_TRACEPOINT || ibs != TT_IBS_NONE)
		attr->sample_type |= PERF_SAMPLE_RAW;
	/* Some count an amount at each hit. Without this, each unit of it would be a sample. */
	if (attr->type == PERF_TYPE_TRACEPOINT && !attr->freq && attr->sample_period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	/* Asked of any event, so that one with no branch records is refused. */
	if (flags & TT_RECORD_BRANCHES) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
	}
	if (leads_group) {
		attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_STREAM_ID;
		attr->read_format |= PERF_FORMAT_GROUP;
	}
}

/* Samples are worth having without their fields. */
static struct tt_error *excuse_fields(struct tt_profile *profile, const char *name,
				      struct tt_error *failure)
{
	TT_CLEANUP(tt_error_freep) struct tt_error *error = failure;
	TT_TRY_ALLOC(!error ||
		     tt_profile_warn(profile, "the fields of %s were not recorded, as %s; %s", name,
				     tt_error_cause(error), tt_error_remedy(error)));
	return NULL;
}

static void expect_carried(struct tt_values *values, const struct perf_event_attr *attr)
{
	const uint64_t carriers = PERF_SAMPLE_ADDR | PERF_SAMPLE_READ | PERF_SAMPLE_RAW |
				  PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT_TYPE |
				  PERF_SAMPLE_DATA_SRC;
	values->expected |= (attr->sample_type & carriers) != 0;
	values->addresses |= (attr->sample_type & PERF_SAMPLE_ADDR) != 0;
}

struct tt_error *tt_values_expect_imported(struct tt_values *values, struct tt_profile *profile,
					   const struct perf_event_attr *attr, enum tt_ibs ibs,
					   const char *format)
{
	size_t index = profile->events.count - 1;
	TT_TRY_ALLOC(tt_vector_extend(&values->events, index + 1));
	struct tt_event_values *its = &values->events.items[index];
	its->ibs = ibs;
	expect_carried(values, attr);
	/* perf asks for addresses with every stack copy, so none is missed. */
	values->found_address = true;
	if (!format || !(attr->sample_type & PERF_SAMPLE_RAW))
		return NULL;
	return excuse_fields(profile, tt_profile_text(profile, profile->events.items[index].name),
			     tt_fields_parse(&its->fields, format));
}

struct tt_error *tt_values_expect(struct tt_values *values, struct tt_profile *profile,
				  const struct tt_request *request)
{
	values->expected = values->states = request->off_cpu;
	bool repeated = false; /* An event comes once for each PMU that has it. */
	tt_vector_each(event, &request->events) {
		if (!event->follows)
			repeated = event->index < values->events.count;
		if (repeated)
			continue;
		TT_TRY_ALLOC(tt_vector_extend(&values->events, (size_t)event->index + 1));
		struct tt_event_values *its = &values->events.items[event->index];
		if (event->follows) {
			const char *name =
				tt_arena_text(&values->names, event->name, strlen(event->name));
			TT_TRY_ALLOC(name && tt_vector_push(&its->followers, name));
			continue;
		}
		expect_carried(values, &event->attr);
		its->ibs = tt_ibs_unit(&event->attr);
		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			TT_TRY(excuse_fields(
				profile, event->name,
				tt_fields_load(&its->fields, event->name, event->attr.config)));
	}
	return NULL;
}

void tt_values_succeed(struct tt_values *values, struct tt_values *before)
{
	struct tt_values fresh = *values;
	values->memories = before->memories;
	values->increases = before->increases;
	before->memories = fresh.memories;
	before->increases = fresh.increases;
}

void tt_values_free(struct tt_values *values)
{
	tt_vector_each(event, &values->events) {
		tt_vector_free(&event->followers);
		tt_fields_free(&event->fields);
	}
	tt_vector_free(&values->events);
	tt_memories_free(&values->memories);
	tt_increases_free(&values->increases);
	tt_arena_free(&values->names);
	tt_map_free(&values->keys_by_address);
	tt_map_free(&values->keys_by_name);
	tt_map_free(&values->texts.strings);
}

static bool ends_process(const struct tt_tasks *tasks, const struct tt_record *exit)
{
	uint32_t index = tt_map_get(&tasks->by_tid, exit->tid);
	return index == TT_NONE ? exit->tid == exit->pid
				: tasks->threads.items[index]->process->thread_count == 1;
}

struct tt_error *tt_values_follow(struct tt_values *values, const struct tt_tasks *tasks,
				  const struct tt_record *record)
{
	if (record->kind != TT_RECORD_EXIT)
		return values->addresses ? tt_memories_apply(&values->memories, record) : NULL;
	if (ends_process(tasks, record))
		tt_memories_forget(&values->memories, record->pid);
	TT_TRY_ALLOC(tt_increases_forget(&values->increases, record->tid));
	return NULL;
}

struct collection {
	struct tt_values *values;
	const struct tt_valued_sample *sample;
	struct tt_error *error; /* The first. */
	struct tt_place_text place;
};

/* The address of a name stands for it, so that its bytes are hashed only once. */
static uint32_t key_for(struct tt_values *values, struct tt_profile *profile,
			const struct tt_value *value)
{
	uint64_t address = (uint64_t)(uintptr_t)value->key << 2 | value->type;
	uint32_t key = tt_map_get(&values->keys_by_address, address);
	if (TT_LIKELY(key != TT_NONE))
		return key;
	struct tt_key entry = {tt_profile_string(profile, value->key), value->type};
	uint32_t fresh = (uint32_t)profile->keys.count;
	if (entry.name == TT_NONE)
		return TT_NONE;
	key = tt_map_intern(&values->keys_by_name, tt_pair(entry.name, entry.type), fresh);
	if (key == TT_NONE || (key == fresh && !tt_vector_push(&profile->keys, entry)))
		return TT_NONE;
	return tt_map_put(&values->keys_by_address, address, key) ? key : TT_NONE;
}

static struct tt_error *attach(struct tt_values *values, const struct tt_valued_sample *sample,
			       const struct tt_value *value)
{
	struct tt_attachment attachment = {key_for(values, sample->profile, value), value->number};
	if (value->text) {
		tt_string string;
		TT_TRY(tt_texts_intern(&values->texts, sample->profile, value->text, &string));
		if (string == TT_NONE) {
			values->left_out++;
			return NULL;
		}
		attachment.value = string;
	}
	TT_TRY_ALLOC(attachment.key != TT_NONE && tt_vector_push(sample->attachments, attachment));
	return NULL;
}

static void collect(void *context, const struct tt_value *value)
{
	struct collection *collection = context;
	if (!collection->error)
		collection->error = attach(collection->values, collection->sample, value);
}

static const char *name_code(void *context, uint64_t address)
{
	struct collection *collection = context;
	const struct tt_valued_sample *sample = collection->sample;
	const struct tt_mapping *mapping = tt_space_find(&sample->thread->process->space, address);
	if (!mapping)
		return address >> 63 ? "[kernel]" : "[unknown]";
	/* A frame gets its name at the end, whether or not it is in a stack. */
	uint32_t site =
		tt_sites_find(sample->tree->sites, mapping->binary, address - mapping->bias);
	uint32_t frame = site == TT_NONE ? TT_NONE : tt_tree_frame(sample->tree, site);
	if (frame == TT_NONE) {
		collection->error = collection->error ?: tt_error_no_memory();
		return "";
	}
	tt_place_of(sample->profile, frame, &collection->place);
	return collection->place.text;
}

static void give_address(struct tt_values *values, const struct tt_record *record,
			 const struct tt_value_sink *sink)
{
	const struct tt_raw_sample *sample = &record->sample;
	/* From any other event, zero means that there is none. */
	bool known = sample->address || is_fault(sample->attr);
	values->sought_address = true;
	values->found_address |= known;
	if (!known)
		return;
	tt_give_number(sink, "address", TT_VALUE_HEX, sample->address);
	tt_give_text(sink, "mapping",
		     tt_memories_name(&values->memories, record->pid, sample->address));
}

static void give_carried(struct collection *collection, const struct tt_value_sink *sink)
{
	struct tt_values *values = collection->values;
	const struct tt_record *record = collection->sample->record;
	const struct tt_raw_sample *sample = &record->sample;
	const struct tt_event_values *event = &values->events.items[record->event];
	if (sample->attr->sample_type & PERF_SAMPLE_ADDR)
		give_address(values, record, sink);
	if (tt_cursor_left(&sample->later_fields))
		tt_access_decode(sample, sink);
	tt_fields_decode(&event->fields, sample->raw, sink);
	if (event->ibs != TT_IBS_NONE)
		tt_ibs_decode(event->ibs, sample->raw, sink);
	tt_branches_decode(sample->branches, &(struct tt_code_namer){name_code, collection}, sink);
	if (event->followers.count &&
	    !tt_increases_decode(&values->increases, record, event->followers.items,
				 event->followers.count, sink))
		collection->error = collection->error ?: tt_error_no_memory();
}

struct tt_error *tt_values_attach(struct tt_values *values, const struct tt_valued_sample *sample)
{
	static const char *const states[] = {
		[TT_RUNNING] = "running", [TT_BLOCKED] = "blocked", [TT_PREEMPTED] = "preempted"};
	struct collection collection = {values, sample};
	const struct tt_value_sink sink = {collect, &collection};
	const struct tt_record *record = sample->record;
	if (values->states)
		tt_give_text(&sink, "state", states[record->sample.activity]);
	if (record->sample.attr && record->event < values->events.count)
		give_carried(&collection, &sink);
	return collection.error;
}

struct tt_error *tt_values_warn(const struct tt_values *values, struct tt_profile *profile)
{
	if (values->sought_address && !values->found_address)
		TT_TRY_ALLOC(tt_profile_warn(
			profile,
			"no sample has a data address; sample page-faults, or a precise hardware event about memory"));
	TT_TRY_ALLOC(
		!values->left_out ||
		tt_profile_warn(profile,
				"the recording was full of different texts, so %" PRIu64
				" were left off samples; record for less long, or at a lower rate",
				values->left_out));
	return NULL;
}
