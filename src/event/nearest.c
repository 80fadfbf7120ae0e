#include "event/nearest.h"

#include <ticktally/text.h>

void tt_nearest_consider(struct tt_nearest *nearest, const char *name, size_t length)
{
	__typeof__(nearest->best[0]) candidate = {0};
	if (length >= sizeof(candidate.name))
		return;
	memcpy(candidate.name, name, length);
	candidate.distance = tt_text_distance(nearest->typed, candidate.name);
	size_t place = 0;
	for (; place < nearest->count && nearest->best[place].distance <= candidate.distance;
	     place++)
		if (!strcmp(nearest->best[place].name, candidate.name))
			return;
	if (candidate.distance == SIZE_MAX || place == TT_NEAREST_COUNT)
		return;
	nearest->count += nearest->count < TT_NEAREST_COUNT;
	for (size_t i = nearest->count - 1; i > place; i--)
		nearest->best[i] = nearest->best[i - 1];
	nearest->best[place] = candidate;
}

void tt_nearest_consider_all(struct tt_nearest *nearest, const tt_names *names)
{
	tt_vector_each(name, names)
		tt_nearest_consider(nearest, *name, strlen(*name));
}

struct tt_error *tt_nearest_advise(const struct tt_nearest *nearest, struct tt_error *error)
{
	if (!nearest->count)
		return error;
	static const char *const joints[TT_NEAREST_COUNT][2] = {
		{"", ""}, {" or ", ""}, {", ", " or "}};
	const char *const *joint = joints[nearest->count - 1];
	return tt_error_remedied(error, "did you mean %s%s%s%s%s?", nearest->best[0].name, joint[0],
				 nearest->best[1].name, joint[1], nearest->best[2].name);
}
