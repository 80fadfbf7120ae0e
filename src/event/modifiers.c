#include "event/modifiers.h"

#include "event/build.h"

enum {
	MOST_PRECISE = 3
};

static unsigned count_of(const struct tt_modifiers *modifiers, char letter)
{
	unsigned count = 0;
	for (const char *at = modifiers->letters; *at; at++)
		count += *at == letter;
	return count;
}

struct tt_error *tt_modifiers_add(struct tt_modifiers *modifiers, const char *text)
{
	/* Only h and H differ by case. */
	static const char typed[] = "ukhHGpDeIWSUKgPdEiws";
	static const char usual[] = "ukhHGpDeIWSukGpDeIWS";
	for (const char *at = text; *at; at++) {
		if (strchr(":" TT_SPACES, *at))
			continue;
		const char *known = strchr(typed, *at);
		if (!known)
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "'%s' is not a list of event modifiers",
					  text),
				"use u (user), k (kernel), h (hypervisor), G (guest), H (host), I (not idle), p (precise), D (pinned), e (exclusive), W (weak group) or S (sample the leader and read its group)");
		char letter = usual[known - typed];
		unsigned count = count_of(modifiers, letter);
		if (letter == 'p' && count == MOST_PRECISE)
			return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
							   "'%s' asks for too much precision",
							   text),
						 "use p, pp or ppp");
		if (letter == 'p' || !count)
			modifiers->letters[strlen(modifiers->letters)] = letter;
	}
	return NULL;
}

void tt_modifiers_apply(const struct tt_modifiers *modifiers, bool leader, struct tt_event *event)
{
	bool modes = strpbrk(modifiers->letters, "ukh");
	event->modes_given |= modes;
	event->reads_group = count_of(modifiers, 'S');
	if (count_of(modifiers, 'W') && !event->reads_group)
		event->group = 0;
	tt_vector_each(part, &event->parts) {
		struct perf_event_attr *attr = &part->attr;
		if (modes) {
			attr->exclude_user = !count_of(modifiers, 'u');
			attr->exclude_kernel = !count_of(modifiers, 'k');
			attr->exclude_hv = !count_of(modifiers, 'h');
		}
		if (strpbrk(modifiers->letters, "GH")) {
			attr->exclude_guest = !count_of(modifiers, 'G');
			attr->exclude_host = !count_of(modifiers, 'H');
		}
		attr->exclude_idle = count_of(modifiers, 'I') > 0;
		attr->precise_ip = count_of(modifiers, 'p') & MOST_PRECISE;
		attr->pinned |= leader && count_of(modifiers, 'D');
		attr->exclusive |= leader && count_of(modifiers, 'e');
	}
}
