/* A typed growable array. All zeros is an empty vector. */
#pragma once

#include <string.h>

#include "base/util.h"

#define TT_VECTOR(type)          \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

bool tt_vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* These four return false when memory runs out, and leave the vector as it was. */
#define tt_vector_reserve(vector, needed)                                \
	(TT_LIKELY((needed) <= (vector)->capacity) ||                    \
	 tt_vector_grow(&(vector)->items, &(vector)->capacity, (needed), \
			sizeof(__typeof__(*(vector)->items))))

#define tt_vector_push(vector, ...)                        \
	(tt_vector_reserve(vector, (vector)->count + 1) && \
	 ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

/* Lengthens the vector with zeroed items until it has at least `wanted`. */
#define tt_vector_extend(vector, wanted)                                                \
	(TT_LIKELY((wanted) <= (vector)->count) ||                                      \
	 (tt_vector_reserve(vector, wanted) &&                                          \
	  (memset((vector)->items + (vector)->count, 0,                                 \
		  ((wanted) - (vector)->count) * sizeof(__typeof__(*(vector)->items))), \
	   (vector)->count = (wanted), true)))

#define tt_vector_append(vector, source, length)                                 \
	(!(length) || (tt_vector_reserve(vector, (vector)->count + (length)) &&  \
		       (memcpy((vector)->items + (vector)->count, source,        \
			       (length) * sizeof(__typeof__(*(vector)->items))), \
			(vector)->count += (length), true)))

#define tt_vector_free(vector) (free((vector)->items), (void)memset(vector, 0, sizeof(*(vector))))

#define tt_vector_each(item, vector)                                                               \
	for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)

#define tt_vector_sort(vector, compare)                                             \
	((vector)->count > 1 ? qsort((vector)->items, (vector)->count,              \
				     sizeof(__typeof__(*(vector)->items)), compare) \
			     : (void)0)

/* For a local vector: TT_AUTO_VECTOR(int) numbers = {0}; */
#define TT_AUTO_VECTOR(type) TT_AUTO_FREE TT_VECTOR(type)
