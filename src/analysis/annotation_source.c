/* Finding source files, and reading their lines in a form that is fit to show. */
#include <limits.h>
#include <stdio.h>

#include "analysis/annotation.h"
#include "analysis/match.h"
#include "object/input.h"

#define LARGEST_FILE (256 * TT_MIB)
#define LONGEST_LINE 500
#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef TT_VECTOR(struct tt_listing_line) listing;

struct source_file {
	char path[PATH_MAX];
	tt_author author; /* Of the path that the recording gives. */
	FILE *stream;
	struct stat status;
	size_t left; /* Bytes. Some files of the kernel's claim to have none, and never end. */
	char line[LONGEST_LINE + 2 * TAB_WIDTH];
};

static void close_source(struct source_file *file)
{
	if (file->stream)
		(void)fclose(file->stream);
}

struct tt_error *tt_annotate_check_maps(const char *const *source_maps)
{
	for (const char *const *map = source_maps; map && *map; map++)
		if (!strchr(*map, '='))
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "'%s' is no source map", *map),
				"give OLD=NEW, such as /build/app=/home/me/app");
	return NULL;
}

static struct tt_error *open_at(struct source_file *file, tt_author author, const char *start,
				const char *middle, const char *end)
{
	if ((size_t)snprintf(file->path, sizeof(file->path), "%s%s%s", start, middle, end) >=
	    sizeof(file->path))
		return tt_errorf(TT_ERR_MALFORMED, "the path of %.200s is too long", file->path);
	TT_AUTO_INPUT(input);
	TT_TRY(tt_input_open(tt_path_by(author, file->path), &input));
	file->status = input.status;
	file->left = (size_t)file->status.st_size;
	if (file->left > LARGEST_FILE)
		return tt_errorf(TT_ERR_UNSUPPORTED, "%s has over %zu MiB", file->path,
				 LARGEST_FILE / TT_MIB);
	file->stream = fdopen(input.fd, "r");
	TT_TRY_ALLOC(file->stream);
	tt_take_fd(&input.fd);
	return NULL;
}

/* What follows the whole folders or file that `old` names; NULL if the path starts otherwise.
 * An empty `old` fits every path. */
static const char *after_prefix(const char *path, const char *old)
{
	size_t length = strlen(old);
	while (length && old[length - 1] == '/')
		length--;
	bool fits =
		strncmp(path, old, length) == 0 && (!*old || !path[length] || path[length] == '/');
	return fits ? path + length : NULL;
}

/* Leaves `error` alone if the map is for other paths. */
static void try_map(struct source_file *file, const char *path, const char *map,
		    struct tt_error **error)
{
	const char *equals = strchr(map, '=');
	TT_AUTO_FREE char *typed = strndup(map, (size_t)(equals - map));
	TT_AUTO_FREE char *old = typed ? tt_pattern_trim(typed) : NULL;
	TT_AUTO_FREE char *new = tt_pattern_trim(equals + 1);
	const char *rest = old && new ? after_prefix(path, old) : NULL;
	char moved[PATH_MAX + 1];
	if (!rest)
		return;
	/* No shell expands a tilde after the equals sign of an option's value. */
	const char *home =
		new[0] == '~' && (!new[1] || new[1] == '/') ? secure_getenv("HOME") : NULL;
	(void)snprintf(moved, sizeof(moved), "%s%s", *new ? new + (home != NULL) : ".",
		       *rest && *rest != '/' ? "/" : "");
	tt_error_free(*error);
	/* The caller has named this folder, and so grants what lies in it. */
	*error = open_at(file, tt_path_climbs(rest) ? file->author : TT_CALLER, home ?: "", moved,
			 rest);
}

static struct tt_error *open_source(struct source_file *file, const struct tt_annotation_opts *opts,
				    const char *path)
{
	struct tt_error *mapped = NULL;
	for (const char *const *map = opts->source_maps; map && *map && !file->stream; map++)
		try_map(file, path, *map, &mapped);
	if (!file->stream && opts->symfs)
		tt_error_free(open_at(file, file->author, opts->symfs, "/", path));
	struct tt_error *plain = file->stream ? NULL : open_at(file, file->author, "", "", path);
	if (!plain || !mapped) {
		tt_error_free(mapped);
		return plain;
	}
	tt_error_free(plain);
	return mapped;
}

static int next_byte(struct source_file *file)
{
	return file->left && file->left-- ? getc_unlocked(file->stream) : EOF;
}

static bool continues_character(int byte)
{
	return (byte & 0xc0) == 0x80;
}

/* As compilers count them, a line ends with LF, CRLF or CR. False at the end of the file. */
static bool read_line(struct source_file *file, bool first)
{
	size_t length = 0, column = 0;
	bool cut = false;
	int byte = next_byte(file);
	if (byte == EOF)
		return false;
	for (; byte != EOF && byte != '\n' && byte != '\r'; byte = next_byte(file)) {
		cut |= length >= LONGEST_LINE + (continues_character(byte) ? 3U : 0U);
		if (cut || byte == '\f')
			continue;
		size_t width = byte == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
		memset(file->line + length, byte == '\t' || !byte ? ' ' : byte, width);
		length += width;
		column += continues_character(byte) ? 0 : width;
		if (first && length == strlen(BYTE_ORDER_MARK) &&
		    memcmp(file->line, BYTE_ORDER_MARK, length) == 0)
			length = column = 0;
	}
	if (byte == '\r' && (byte = next_byte(file)) != '\n' && byte != EOF)
		file->left += ungetc(byte, file->stream) != EOF;
	while (length && file->line[length - 1] == ' ')
		length--;
	(void)snprintf(file->line + length, sizeof(file->line) - length, "%s", cut ? "..." : "");
	return true;
}

static bool only_closes_blocks(const char *text)
{
	return strchr(text, '}') && !text[strspn(text, " });")];
}

/* Lists the file from the line `*known` to the last known one before `end`, moving `*known` on. */
static struct tt_error *copy_lines(struct tt_annotator *annotator, struct source_file *file,
				   const struct tt_listing_line **known,
				   const struct tt_listing_line *end, listing *out)
{
	const struct tt_listing_line *first = *known;
	for (uint32_t number = 1; read_line(file, number == 1); number++) {
		bool more = *known < end && (*known)->line;
		if (number < first->line)
			continue;
		if (!more && !only_closes_blocks(file->line))
			break;
		struct tt_listing_line line = {.file = first->file, .line = number};
		if (more && (*known)->line == number)
			line = *(*known)++;
		line.text = tt_arena_text(&annotator->result->text, file->line, strlen(file->line));
		TT_TRY_ALLOC(line.text && tt_vector_push(out, line));
	}
	return NULL;
}

/* Who chose the paths of the function's files. */
static tt_author author_of_paths(const struct tt_annotator *annotator)
{
	const struct tt_profile *profile = annotator->profile;
	tt_author author = TT_CALLER;
	uint32_t last = TT_NONE;
	for (size_t i = 0; i < profile->functions.count; i++) {
		if (!annotator->chosen[i] || profile->functions.items[i].module == last)
			continue;
		last = profile->functions.items[i].module;
		const struct tt_module *module = &profile->modules.items[last];
		author = tt_authors_join(author, module->owner);
		/* Lines are also read from the binary as it is now. */
		struct stat binary;
		if (module->kind == TT_MODULE_FILE &&
		    stat(tt_profile_text(profile, module->path), &binary) == 0)
			author = tt_authors_join(author, tt_author_of(&binary));
	}
	return author;
}

/* The lines from `known` up to `end` are those of one file. */
static struct tt_error *list_file(struct tt_annotator *annotator, tt_author author,
				  const struct tt_listing_line *known,
				  const struct tt_listing_line *end, listing *out)
{
	TT_CLEANUP(close_source) struct source_file file = {"", author};
	struct tt_error *error =
		known->line ? open_source(&file, &annotator->opts, known->file) : NULL;
	if (error)
		TT_TRY(tt_annotate_note_loss(
			annotator, "The source is missing",
			tt_error_remedied(error, "%s, give --source-map OLD=NEW",
					  tt_error_kind(error) == TT_ERR_REFUSED
						  ? "to allow its folder"
						  : "if it has moved")));
	if (file.stream) {
		TT_TRY(copy_lines(annotator, &file, &known, end, out));
		if (known < end && known->line)
			TT_TRY(tt_annotate_note(
				annotator,
				"%s has no line %u, so it is not the source that was compiled.",
				file.path, known->line));
		else if (annotator->built_by &&
			 tt_modified_time(&file.status) > annotator->built_by)
			TT_TRY(tt_annotate_note(
				annotator,
				"%s is newer than the binary, so its lines may not match.",
				file.path));
	}
	for (; known < end; known++)
		TT_TRY_ALLOC(!known->total || tt_vector_push(out, *known));
	return NULL;
}

struct tt_error *tt_annotate_source(struct tt_annotator *annotator)
{
	struct tt_annotation *result = annotator->result;
	TT_AUTO_FREE listing full = {0};
	tt_author author = author_of_paths(annotator);
	const struct tt_listing_line *end = result->source.items + result->source.count;
	for (const struct tt_listing_line *first = result->source.items, *next = first; first < end;
	     first = next) {
		while (next < end && next->file == first->file)
			next++;
		TT_TRY(list_file(annotator, author, first, next, &full));
	}
	result->source.count = 0;
	TT_TRY_ALLOC(tt_vector_append(&result->source, full.items, full.count));
	if (full.count && !full.items[0].file)
		return tt_annotate_note(
			annotator, "No source lines are known: %s.",
			result->function.module_path[0] == '['
				? "this code came without them"
				: "build with -g, or install the debug information, and record again");
	return NULL;
}
