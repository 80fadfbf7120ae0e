#include "print/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct quantity format_count(uint64_t count)
{
	struct quantity result = {0};
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *out = result.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

static struct quantity format_scaled(double value, double step, const char *const units[4])
{
	size_t unit = 0;
	for (; unit < 3 && value >= 999.5; unit++)
		value /= step;
	int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
	struct quantity result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, units[unit]);
	return result;
}

struct quantity format_duration(uint64_t nanoseconds)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	return format_scaled((double)nanoseconds, 1000, units);
}

struct quantity format_bytes(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
	return format_scaled((double)bytes, 1024, units);
}

struct quantity format_weight(uint64_t weight, const char *unit)
{
	return strcmp(unit, "ns") == 0 ? format_duration(weight) : format_count(weight);
}

struct quantity format_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100 * (double)part / (double)whole : 0;
	if (part && percent < 0.05)
		return (struct quantity){"<0.1%"};
	if (part < whole && percent > 99.9)
		percent = 99.9;
	struct quantity result;
	snprintf(result.text, sizeof(result.text), "%.1f%%", percent);
	return result;
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
