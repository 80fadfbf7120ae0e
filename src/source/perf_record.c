#include "source/perf_record.h"

#include "base/map.h"

/* The fields that sample_id_all adds to the end of records other than samples. */
#define TRAILER_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | FIELDS_AFTER_TIME)
#define FIELDS_AFTER_TIME \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of_fields(uint64_t fields)
{
	return sizeof(uint64_t) * tt_count_bits(fields);
}

static void parse_task(struct tt_cursor *bytes, struct tt_record *record)
{
	record->pid = tt_cursor_u32(bytes);
	record->tid = tt_cursor_u32(bytes);
}

static void parse_user_state(struct tt_cursor *bytes, const struct perf_event_attr *attr,
			     struct tt_raw_sample *sample)
{
	uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? tt_cursor_u64(bytes) : 0;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
		sample->word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
		sample->register_mask = attr->sample_regs_user;
		sample->registers = tt_cursor_slice(bytes, size_of_fields(attr->sample_regs_user));
	}
	uint64_t room = attr->sample_type & PERF_SAMPLE_STACK_USER ? tt_cursor_u64(bytes) : 0;
	if (room) {
		struct tt_cursor copy = tt_cursor_slice(bytes, room);
		uint64_t filled = tt_cursor_u64(bytes);
		sample->stack = tt_cursor_slice(&copy, TT_MIN(filled, room));
	}
}

static void parse_sample(struct tt_cursor *bytes, const struct perf_event_attr *attr, uint16_t misc,
			 struct tt_record *record)
{
	uint64_t fields = attr->sample_type;
	struct tt_raw_sample *sample = &record->sample;
	sample->attr = attr;
	sample->kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		sample->id = tt_cursor_u64(bytes);
	if (fields & PERF_SAMPLE_IP)
		sample->ip = tt_cursor_u64(bytes);
	if (fields & PERF_SAMPLE_TID)
		parse_task(bytes, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time = tt_cursor_u64(bytes);
	if (fields & PERF_SAMPLE_ADDR)
		sample->address = tt_cursor_u64(bytes);
	if (fields & PERF_SAMPLE_ID)
		sample->id = tt_cursor_u64(bytes);
	if (fields & PERF_SAMPLE_STREAM_ID)
		sample->stream_id = tt_cursor_u64(bytes);
	sample->cpu = TT_NONE;
	if (fields & PERF_SAMPLE_CPU) {
		sample->cpu = tt_cursor_u32(bytes);
		tt_cursor_u32(bytes);
	}
	sample->period = fields & PERF_SAMPLE_PERIOD ? tt_cursor_u64(bytes) : attr->sample_period;
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		uint64_t count = tt_cursor_u64(bytes);
		sample->chain =
			tt_cursor_slice(bytes, TT_MIN(count, UINT32_MAX) * sizeof(uint64_t));
	}
	parse_user_state(bytes, attr, sample);
}

static void parse_mapping(struct tt_cursor *bytes, uint16_t misc, struct tt_record *record)
{
	struct tt_raw_mapping *mapping = &record->mapping;
	parse_task(bytes, record);
	mapping->start = tt_cursor_u64(bytes);
	mapping->length = tt_cursor_u64(bytes);
	mapping->offset = tt_cursor_u64(bytes);
	struct tt_cursor identity = tt_cursor_slice(bytes, 24);
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t length = tt_cursor_u8(&identity);
		tt_cursor_bytes(&identity, 3);
		const uint8_t *id = tt_cursor_bytes(&identity, length);
		if (id) {
			mapping->build_id.length = length;
			memcpy(mapping->build_id.bytes, id, length);
		}
	} else {
		tt_cursor_bytes(&identity, 8); /* The device. */
		mapping->inode = tt_cursor_u64(&identity);
	}
	tt_cursor_bytes(bytes, 8); /* Protection and flags. */
	mapping->path = tt_cursor_string(bytes);
}

static void parse_trailer(struct tt_cursor *bytes, uint64_t fields, struct tt_record *record)
{
	struct tt_cursor trailer = *bytes;
	*bytes = tt_cursor_slice(&trailer,
				 tt_cursor_left(bytes) - size_of_fields(fields & TRAILER_FIELDS));
	if (fields & PERF_SAMPLE_TID)
		parse_task(&trailer, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time = tt_cursor_u64(&trailer);
}

bool tt_perf_record_parse(struct tt_cursor bytes, const struct perf_event_attr *attr,
			  struct tt_record *record)
{
	memset(record, 0, sizeof(*record));
	uint32_t type = tt_cursor_u32(&bytes);
	uint16_t misc = tt_cursor_u16(&bytes);
	tt_cursor_u16(&bytes);
	if (type != PERF_RECORD_SAMPLE && attr->sample_id_all)
		parse_trailer(&bytes, attr->sample_type, record);
	switch (type) {
	case PERF_RECORD_SAMPLE:
		record->kind = TT_RECORD_SAMPLE;
		parse_sample(&bytes, attr, misc, record);
		break;
	case PERF_RECORD_MMAP2:
		record->kind = TT_RECORD_MAPPING;
		parse_mapping(&bytes, misc, record);
		break;
	case PERF_RECORD_COMM:
		record->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? TT_RECORD_EXEC : TT_RECORD_NAME;
		parse_task(&bytes, record);
		record->name = tt_cursor_string(&bytes);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = type == PERF_RECORD_FORK ? TT_RECORD_FORK : TT_RECORD_EXIT;
		record->pid = tt_cursor_u32(&bytes);
		record->parent.pid = tt_cursor_u32(&bytes);
		record->tid = tt_cursor_u32(&bytes);
		record->parent.tid = tt_cursor_u32(&bytes);
		break;
	case PERF_RECORD_LOST:
		record->kind = TT_RECORD_LOST;
		tt_cursor_u64(&bytes); /* The event's ID. */
		record->lost = tt_cursor_u64(&bytes);
		break;
	case PERF_RECORD_THROTTLE:
		record->kind = TT_RECORD_THROTTLE;
		break;
	case PERF_RECORD_UNTHROTTLE:
		record->kind = TT_RECORD_UNTHROTTLE;
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->kind = TT_RECORD_SWITCH;
		if (misc & PERF_RECORD_MISC_SWITCH_OUT)
			record->activity = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TT_PREEMPTED
										      : TT_BLOCKED;
		break;
	default:
		break;
	}
	return !bytes.failed;
}
