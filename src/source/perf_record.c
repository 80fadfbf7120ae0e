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

#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
/* Newer than some systems' headers. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

/* A count from the record cannot make the size overflow. */
static struct tt_cursor take_array(struct tt_cursor *bytes, uint64_t count, size_t item_size)
{
	return tt_cursor_slice(bytes, TT_MIN(count, UINT32_MAX) * item_size);
}

size_t tt_perf_counter_size(uint64_t read_format)
{
	size_t size =
		sizeof(uint64_t) + size_of_fields(read_format & (PERF_FORMAT_ID | FORMAT_LOST));
	return read_format & PERF_FORMAT_GROUP ? size
					       : size + size_of_fields(read_format & FORMAT_TIMES);
}

uint64_t tt_perf_counter_id(struct tt_cursor counter, uint64_t read_format)
{
	tt_cursor_u64(&counter);
	if (!(read_format & PERF_FORMAT_GROUP))
		tt_cursor_bytes(&counter, size_of_fields(read_format & FORMAT_TIMES));
	return tt_cursor_u64(&counter);
}

static struct tt_cursor parse_counters(struct tt_cursor *bytes, uint64_t format)
{
	uint64_t count = 1;
	if (format & PERF_FORMAT_GROUP) {
		count = tt_cursor_u64(bytes);
		tt_cursor_bytes(bytes, size_of_fields(format & FORMAT_TIMES));
	}
	return take_array(bytes, count, tt_perf_counter_size(format));
}

static struct tt_cursor parse_branches(struct tt_cursor *bytes, uint64_t type)
{
	uint64_t count = tt_cursor_u64(bytes);
	if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
		tt_cursor_u64(bytes);
	struct tt_cursor branches = take_array(bytes, count, sizeof(struct perf_branch_entry));
	if (type & BRANCH_COUNTERS)
		take_array(bytes, count, sizeof(uint64_t));
	return branches;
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
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	sample->kernel = mode == PERF_RECORD_MISC_KERNEL;
	sample->guest = mode >= PERF_RECORD_MISC_HYPERVISOR;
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
	if (fields & PERF_SAMPLE_READ)
		sample->counters = parse_counters(bytes, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->chain = take_array(bytes, tt_cursor_u64(bytes), sizeof(uint64_t));
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = tt_cursor_slice(bytes, tt_cursor_u32(bytes));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = parse_branches(bytes, attr->branch_sample_type);
	parse_user_state(bytes, attr, sample);
	sample->later_fields = *bytes;
}

bool tt_perf_later_fields(const struct tt_raw_sample *sample, struct tt_later_fields *later)
{
	struct tt_cursor bytes = sample->later_fields;
	uint64_t fields = sample->attr->sample_type;
	*later = (struct tt_later_fields){0};
	if (fields & PERF_SAMPLE_WEIGHT_TYPE)
		later->latency = tt_cursor_u64(&bytes);
	/* Its upper half then holds two lesser figures, in either byte order. */
	if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
		later->latency &= UINT32_MAX;
	if (fields & PERF_SAMPLE_DATA_SRC)
		later->data_source = tt_cursor_u64(&bytes);
	if (fields & PERF_SAMPLE_TRANSACTION)
		later->transaction = tt_cursor_u64(&bytes);
	if (fields & PERF_SAMPLE_REGS_INTR && tt_cursor_u64(&bytes) != PERF_SAMPLE_REGS_ABI_NONE)
		tt_cursor_bytes(&bytes, size_of_fields(sample->attr->sample_regs_intr));
	if (fields & PERF_SAMPLE_PHYS_ADDR)
		later->physical_address = tt_cursor_u64(&bytes);
	if (fields & PERF_SAMPLE_CGROUP)
		later->cgroup = tt_cursor_u64(&bytes);
	if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
		later->data_page_size = tt_cursor_u64(&bytes);
	if (fields & PERF_SAMPLE_CODE_PAGE_SIZE)
		later->code_page_size = tt_cursor_u64(&bytes);
	if (fields & PERF_SAMPLE_AUX)
		tt_cursor_bytes(&bytes, tt_cursor_u64(&bytes));
	return !bytes.failed;
}

static void parse_identity(struct tt_cursor *bytes, uint16_t misc, struct tt_raw_mapping *mapping)
{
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
		mapping->inode_generation = tt_cursor_u64(&identity);
	}
	tt_cursor_bytes(bytes, 8); /* Protection and flags. */
}

static void parse_mapping(struct tt_cursor *bytes, uint32_t type, uint16_t misc,
			  struct tt_record *record)
{
	struct tt_raw_mapping *mapping = &record->mapping;
	parse_task(bytes, record);
	mapping->data = misc & PERF_RECORD_MISC_MMAP_DATA;
	mapping->start = tt_cursor_u64(bytes);
	mapping->length = tt_cursor_u64(bytes);
	mapping->offset = tt_cursor_u64(bytes);
	if (type == PERF_RECORD_MMAP2)
		parse_identity(bytes, misc, mapping);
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
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		record->kind = TT_RECORD_MAPPING;
		parse_mapping(&bytes, type, misc, record);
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
