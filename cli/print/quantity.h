/* Numbers as people read them. Each result is a value, so several fit in one printf. */
#pragma once

#include <stdint.h>

struct quantity {
	char text[32];
};

/* 1,234,567 */
struct quantity format_count(uint64_t count);
/* Three significant digits: 1.23 s, 45.6 ms. */
struct quantity format_duration(uint64_t nanoseconds);
/* Likewise: 812 KiB, 1.23 MiB. */
struct quantity format_bytes(uint64_t bytes);
/* A duration if `unit` is "ns", else a count. */
struct quantity format_weight(uint64_t weight, const char *unit);
/* 12.3%. Only nothing is 0.0%, and only everything is 100.0%. */
struct quantity format_share(uint64_t part, uint64_t whole);
/* "" for one, else "s". */
const char *plural(uint64_t count);
