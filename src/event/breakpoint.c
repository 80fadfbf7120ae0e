#include "event/breakpoint.h"

#include <linux/hw_breakpoint.h>

#ifdef __aarch64__
#define INSTRUCTION_LENGTH HW_BREAKPOINT_LEN_4
#else
#define INSTRUCTION_LENGTH sizeof(long)
#endif

static struct tt_error *bad_breakpoint(const char *name, const char *fault)
{
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "the breakpoint '%s' %s", name, fault),
				 "write " TT_BREAKPOINT_FORM ", such as mem:0x601040/8:w");
}

static bool take_number(char **at, uint64_t *number)
{
	char *end = *at + strcspn(*at, "/:");
	char after = *end;
	*end = '\0';
	bool valid = tt_parse_number(*at, number);
	*end = after;
	*at = end;
	return valid;
}

/* 0 when the next field is absent, or is modifiers. */
static uint32_t take_access(char **at)
{
	if (**at != ':')
		return 0;
	size_t length = strspn(*at + 1, "rwxRWX");
	uint32_t access = 0;
	for (size_t i = 1; i <= length; i++) {
		int letter = (*at)[i] | ' ';
		access |= letter == 'r' ? HW_BREAKPOINT_R : 0;
		access |= letter == 'w' ? HW_BREAKPOINT_W : 0;
		access |= letter == 'x' ? HW_BREAKPOINT_X : 0;
	}
	*at += length ? length + 1 : 0;
	return access;
}

struct tt_error *tt_breakpoint_parse(char **text, struct tt_event *event)
{
	const char *name = *text;
	char *at = *text + strlen("mem:");
	uint64_t address;
	uint64_t length = 0;
	if (!take_number(&at, &address))
		return bad_breakpoint(name, "has no valid address");
	if (at[0] == '/' && at[1] >= '0' && at[1] <= '9') {
		at++;
		if (!take_number(&at, &length) || length > 8 || tt_count_bits(length) != 1)
			return bad_breakpoint(name, "needs a length of 1, 2, 4 or 8");
	}
	uint32_t access = take_access(&at);
	if (access & HW_BREAKPOINT_X && access != HW_BREAKPOINT_X)
		return bad_breakpoint(name, "cannot watch both execution and data");
	if (!length)
		length = access == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
	struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
				       .bp_type = access ? access : HW_BREAKPOINT_RW,
				       .bp_addr = address,
				       .bp_len = length};
	TT_TRY(tt_event_name(event, "%.*s", (int)(at - name), name));
	tt_lowered(event->name);
	*text = at;
	return tt_event_add_part(event, &attr, NULL, false);
}
