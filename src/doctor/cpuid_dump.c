/* The text is taken as a run of words, since pasting indents, quotes and wraps its lines. */
#include "doctor/cpuid_dump.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "arch/cpuid.h"
#include "object/input.h"

#define SIZE_LIMIT (32 * TT_MIB)
#define REMEDY "run `cpuid -r -1` on that machine, and give all of its output"
#define PERFMON_LEAF UINT32_C(0x80000022)

enum {
	LEAVES_KEPT = 0x23, /* Of the basic ones, and of the extended ones. */
	WORD_DIGITS = 8,
};

struct words {
	FILE *stream;
	size_t bytes, line;
	char text[16]; /* The current word, in lower case; a longer one is cut. */
};

struct entry {
	struct tt_cpuid_leaf values;
	bool is_listed;
	size_t damaged_line;
};

struct dump {
	struct entry entries[2][LEAVES_KEPT];
	bool has_leaves, is_decoded;
	size_t other_processor_line;
	const struct entry *missing; /* The first that was needed. */
	uint32_t missing_leaf;
};

static bool next_word(struct words *words)
{
	size_t length = 0;
	bool in_escape = false;
	int byte;
	while (++words->bytes <= SIZE_LIMIT && (byte = getc_unlocked(words->stream)) != EOF) {
		/* A terminal's escapes, as in "\033[01;31m", may fall inside a word. */
		if (byte == '\033' || in_escape) {
			in_escape = byte != '\n' && !isalpha(byte);
			if (byte != '\n')
				continue;
		}
		if (byte >= 'A' && byte <= 'Z')
			byte += 'a' - 'A';
		if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '_') {
			if (length < sizeof(words->text) - 1)
				words->text[length++] = (char)byte;
		} else if (byte && length) { /* Passing over zeros reads UTF-16 too. */
			(void)ungetc(byte, words->stream);
			words->bytes--;
			break;
		} else {
			words->line += byte == '\n';
		}
	}
	words->text[length] = '\0';
	return length;
}

/* Asking for every digit tells a value that was cut short from a small one. */
static bool take_number(struct words *words, size_t least_digits, uint32_t *number)
{
	const char *text = words->text;
	if (strncmp(text, "0x", 2) != 0)
		return false;
	size_t digits = strspn(text + 2, "0123456789abcdef");
	if (text[2 + digits] || digits < least_digits || digits > WORD_DIGITS)
		return false;
	*number = (uint32_t)strtoul(text, NULL, 16);
	next_word(words);
	return true;
}

static bool take_register(struct words *words, const char *name, uint32_t *value)
{
	return !strcmp(words->text, name) && next_word(words) &&
	       take_number(words, WORD_DIGITS, value);
}

static struct entry *entry_of(struct dump *dump, uint32_t leaf)
{
	uint32_t index = leaf & ~TT_CPUID_EXTENDED;
	return index < LEAVES_KEPT ? &dump->entries[leaf >> 31][index] : NULL;
}

static void read_registers(struct words *words, uint32_t leaf, uint32_t subleaf, struct dump *dump)
{
	size_t line = words->line;
	struct tt_cpuid_leaf values;
	bool is_whole = take_register(words, "eax", &values.eax) &&
			take_register(words, "ebx", &values.ebx) &&
			take_register(words, "ecx", &values.ecx) &&
			take_register(words, "edx", &values.edx);
	struct entry *entry = subleaf ? NULL : entry_of(dump, leaf);
	dump->has_leaves = true;
	if (!entry)
		return;
	if (!is_whole)
		entry->damaged_line = line;
	else if (!entry->is_listed)
		*entry = (struct entry){.values = values, .is_listed = true};
	/* One machine's sockets may differ in their stepping, the low four bits. */
	else if (leaf == 1 && values.eax >> 4 != entry->values.eax >> 4 &&
		 !dump->other_processor_line)
		dump->other_processor_line = line;
}

static void read_leaves(struct words *words, struct dump *dump)
{
	next_word(words);
	while (*words->text) {
		uint32_t leaf, subleaf = 0;
		if (!take_number(words, WORD_DIGITS, &leaf)) {
			dump->is_decoded |= !strcmp(words->text, "vendor_id");
			next_word(words);
			continue;
		}
		/* Old versions of cpuid print no subleaf. */
		if (strlen(words->text) < 2 + WORD_DIGITS)
			take_number(words, 1, &subleaf);
		if (!strcmp(words->text, "eax"))
			read_registers(words, leaf, subleaf, dump);
	}
}

static bool can_do_without(struct dump *dump, uint32_t leaf)
{
	struct tt_cpuid identity = {.signature = entry_of(dump, 1)->values.eax};
	if (leaf == PERFMON_LEAF)
		return tt_processor_describe(&identity).family < TT_FAMILY_ZEN3;
	return leaf == TT_CPUID_NODES || (leaf >= TT_CPUID_BRAND && leaf <= TT_CPUID_BRAND + 2);
}

static struct tt_cpuid_leaf look_up(void *context, uint32_t leaf)
{
	struct dump *dump = context;
	const struct entry *entry = entry_of(dump, leaf);
	if (entry->is_listed)
		return entry->values;
	/* With no highest leaf to go by, any of them may exist. */
	if (leaf == TT_CPUID_EXTENDED)
		return (struct tt_cpuid_leaf){.eax = PERFMON_LEAF};
	if (!dump->missing && !can_do_without(dump, leaf)) {
		dump->missing = entry;
		dump->missing_leaf = leaf;
	}
	return (struct tt_cpuid_leaf){0};
}

static struct tt_error *find_fault(const struct dump *dump, const char *name)
{
	if (dump->other_processor_line)
		return tt_errorf(TT_ERR_MALFORMED,
				 "%s holds a second kind of processor at line %zu", name,
				 dump->other_processor_line);
	if (!dump->missing)
		return NULL;
	if (dump->missing->damaged_line)
		return tt_errorf(TT_ERR_MALFORMED,
				 "leaf 0x%08x is damaged or cut short at line %zu of %s",
				 dump->missing_leaf, dump->missing->damaged_line, name);
	if (dump->is_decoded)
		return tt_errorf(TT_ERR_MALFORMED,
				 "%s is cpuid's decoded output, without the raw values", name);
	if (!dump->has_leaves)
		return tt_errorf(TT_ERR_MALFORMED, "%s holds no CPUID values", name);
	return tt_errorf(TT_ERR_MALFORMED, "%s lacks leaf 0x%08x", name, dump->missing_leaf);
}

static struct tt_error *read_stream(FILE *stream, const char *name, struct tt_cpuid *cpuid)
{
	struct words words = {.stream = stream, .line = 1};
	struct dump dump = {0};
	read_leaves(&words, &dump);
	if (ferror(stream))
		return tt_error_system(errno, "cannot read %s", name);
	if (!feof(stream))
		return tt_error_remedied(tt_errorf(TT_ERR_LIMIT, "%s is larger than %zu MiB", name,
						   SIZE_LIMIT / TT_MIB),
					 REMEDY);
	*cpuid = tt_cpuid_gather(look_up, &dump);
	struct tt_error *fault = find_fault(&dump, name);
	return fault ? tt_error_remedied(fault, REMEDY) : NULL;
}

struct tt_error *tt_cpuid_dump_read(const char *path, struct tt_cpuid *cpuid)
{
	if (!strcmp(path, "-"))
		return read_stream(stdin, "standard input", cpuid);
	TT_AUTO_INPUT(input);
	TT_TRY(tt_input_open_typed(path, &input));
	FILE *stream = fdopen(input.fd, "r");
	TT_TRY_ALLOC(stream);
	tt_take_fd(&input.fd);
	struct tt_error *error = read_stream(stream, path, cpuid);
	(void)fclose(stream);
	return error;
}
