#include "symbol/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/strings.h"
#include "symbol/hits.h"

/* The C++ demangler takes stack in proportion to its input. */
#define LONGEST_MANGLED (4 * TT_KIB)
/* Back references let a short name expand without bound. */
#define LONGEST_READABLE (16 * TT_KIB)
#define ELLIPSIS "..."

struct output {
	size_t length;
	jmp_buf full;
	char text[LONGEST_READABLE + sizeof(ELLIPSIS TT_PLT_SUFFIX)];
};

static bool ends_with(const char *text, size_t length, const char *suffix)
{
	size_t size = strlen(suffix);
	return length > size && memcmp(text + length - size, suffix, size) == 0;
}

bool tt_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* The length without the last clone suffix. */
static size_t drop_clone_suffix(const char *symbol, size_t length)
{
	static const struct {
		const char *text;
		bool numbered;
	} suffixes[] = {
		{".cold", false},     {".localalias", false}, {".part", true},	{".isra", true},
		{".constprop", true}, {".lto_priv", true},    {".llvm", true},	{".__uniq", true},
		{".__part", true},    {".specialized", true}, {".clone", true},
	};
	size_t stem = length;
	while (stem && symbol[stem - 1] >= '0' && symbol[stem - 1] <= '9')
		stem--;
	bool numbered = stem < length && ends_with(symbol, stem, ".");
	stem = numbered ? stem - 1 : length;
	for (size_t i = 0; i < TT_COUNT(suffixes); i++)
		if ((numbered || !suffixes[i].numbered) &&
		    ends_with(symbol, stem, suffixes[i].text))
			return stem - strlen(suffixes[i].text);
	/* LLVM tells local symbols of one name apart by a bare number. */
	return tt_is_mangled(symbol) && !memmem(symbol, stem, "._omp_fn", strlen("._omp_fn"))
		       ? stem
		       : length;
}

static size_t base_length(const char *symbol)
{
	size_t length = strcspn(symbol, "@");
	if (!length)
		return strlen(symbol);
	if (!memchr(symbol, '.', length))
		return length;
	for (size_t shorter; (shorter = drop_clone_suffix(symbol, length)) < length;)
		length = shorter;
	return length;
}

bool tt_is_clone(const char *symbol)
{
	return symbol[base_length(symbol)] == '.';
}

static void append(struct output *output, const char *text, size_t length)
{
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

static void collect(const char *text, size_t length, void *context)
{
	struct output *output = context;
	size_t room = LONGEST_READABLE - output->length;
	append(output, text, TT_MIN(length, room));
	if (length > room)
		longjmp(output->full, 1);
}

static bool demangle(struct output *output, const char *symbol, size_t length)
{
	char mangled[LONGEST_MANGLED + 1];
	if (length > LONGEST_MANGLED)
		return false;
	memcpy(mangled, symbol, length);
	mangled[length] = '\0';
	if (setjmp(output->full)) {
		append(output, ELLIPSIS, strlen(ELLIPSIS));
		return true;
	}
	/* Rust's older names are also valid C++, so Rust goes first. */
	output->length = 0;
	if (rust_demangle_callback(mangled, DMGL_NO_OPTS, collect, output))
		return true;
	output->length = 0;
	return cplus_demangle_v3_callback(
		mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, collect,
		output);
}

char *tt_readable_name(struct tt_arena *arena, const char *symbol)
{
	/* glibc's prefix for calls within the library. */
	if (tt_starts_with(symbol, "__GI_") && symbol[strlen("__GI_")])
		symbol += strlen("__GI_");
	size_t length = base_length(symbol);
	bool stub = strcmp(symbol + length, TT_PLT_SUFFIX) == 0;
	struct output output;
	if (!tt_is_mangled(symbol) || !demangle(&output, symbol, length))
		return tt_arena_text(arena, symbol, stub ? strlen(symbol) : length);
	if (stub)
		append(&output, TT_PLT_SUFFIX, strlen(TT_PLT_SUFFIX));
	return tt_arena_text(arena, output.text, output.length);
}
