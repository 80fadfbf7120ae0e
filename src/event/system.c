#include "event/system.h"

#include <limits.h>

#include "base/strings.h"

struct tt_event_system tt_event_system_native(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return (struct tt_event_system){.root = "", .hybrid_sign = "cpu_atom"};
#else
	return (struct tt_event_system){.root = ""};
#endif
}

void tt_event_system_free(struct tt_event_system *system)
{
	tt_vector_each(pmu, &system->pmus) {
		tt_vector_free(&pmu->cpus);
		tt_names_free(&pmu->formats);
		tt_names_free(&pmu->aliases);
	}
	tt_vector_free(&system->pmus);
	tt_names_free(&system->names);
}

static struct tt_error *add_bank(struct tt_event_system *system, const struct tt_bank *bank)
{
	bool core = bank->kind == TT_BANK_CORE;
	struct tt_pmu made_up = {.name = bank->pmu,
				 .loaded = true,
				 .type = core ? PERF_TYPE_RAW : TT_TYPE_BANK + bank->kind,
				 .shared = !core,
				 .core = core,
				 .fields = tt_bank_fields(system->processor, bank->kind)};
	TT_TRY_ALLOC(tt_vector_push(&system->pmus, made_up));
	tt_names *formats = &system->pmus.items[system->pmus.count - 1].formats;
	for (const struct tt_field *field = made_up.fields; field->name; field++) {
		TT_TRY_ALLOC(tt_vector_push(formats, NULL));
		TT_TRY_ALLOC(formats->items[formats->count - 1] = strdup(field->name));
	}
	return NULL;
}

static bool is_replaced(const struct tt_processor *processor, const char *name)
{
	for (size_t kind = 0; kind < TT_BANK_KINDS; kind++)
		if (!strcmp(name, processor->banks[kind].pmu))
			return true;
	return tt_starts_with(name, "cpu_");
}

struct tt_error *tt_pmus_list(struct tt_event_system *system)
{
	if (system->listed)
		return NULL;
	system->listed = true;
	TT_TRY(tt_directory_list(&system->names, TT_PMU_DIRECTORY, system->root));
	const struct tt_processor *processor = system->processor;
	for (size_t kind = 0; processor && kind < TT_BANK_KINDS; kind++)
		if (kind == TT_BANK_CORE || processor->banks[kind].size)
			TT_TRY(add_bank(system, &processor->banks[kind]));
	tt_vector_each(name, &system->names)
		if (!processor || !is_replaced(processor, *name))
			TT_TRY_ALLOC(tt_vector_push(&system->pmus, (struct tt_pmu){.name = *name}));
	return NULL;
}

/* Files such as NAME.scale and NAME.unit describe the alias NAME. */
static void drop_descriptions(tt_names *aliases)
{
	static const char *const endings[] = {".scale", ".unit", ".per-pkg", ".snapshot"};
	size_t kept = 0;
	tt_vector_each(name, aliases) {
		const char *ending = strrchr(*name, '.');
		bool describes = false;
		for (size_t i = 0; ending && i < TT_COUNT(endings); i++)
			describes |= !strcmp(ending, endings[i]);
		if (describes)
			free(*name);
		else
			aliases->items[kept++] = *name;
	}
	aliases->count = kept;
}

static struct tt_error *load_cpus(const char *root, struct tt_pmu *pmu)
{
	char text[4096];
	bool of_cores =
		tt_file_text(text, sizeof(text), TT_PMU_DIRECTORY "/%s/cpus", root, pmu->name);
	pmu->shared = !of_cores && tt_file_text(text, sizeof(text), TT_PMU_DIRECTORY "/%s/cpumask",
						root, pmu->name);
	/* The list is empty while all cores of a type are offline. */
	bool listed = (of_cores || pmu->shared) && *text;
	pmu->core = of_cores ? listed : !strcmp(pmu->name, "cpu");
	return listed ? tt_cpu_list_parse(text, &pmu->cpus) : NULL;
}

struct tt_error *tt_pmu_load(const struct tt_event_system *system, struct tt_pmu *pmu)
{
	if (pmu->loaded)
		return NULL;
	const char *root = system->root;
	char text[32];
	uint64_t type;
	if (!tt_file_text(text, sizeof(text), TT_PMU_DIRECTORY "/%s/type", root, pmu->name) ||
	    !tt_parse_number(text, &type))
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED, "cannot read the type of the PMU %s", pmu->name),
			"check that " TT_PMU_DIRECTORY "/%s/type is readable", root, pmu->name);
	pmu->loaded = true;
	pmu->type = (uint32_t)type;
	TT_TRY(load_cpus(root, pmu));
	TT_TRY(tt_directory_list(&pmu->formats, TT_PMU_DIRECTORY "/%s/format", root, pmu->name));
	TT_TRY(tt_directory_list(&pmu->aliases, TT_PMU_DIRECTORY "/%s/events", root, pmu->name));
	drop_descriptions(&pmu->aliases);
	return NULL;
}

struct tt_error *tt_pmus_load(struct tt_event_system *system)
{
	if (system->cores_counted)
		return NULL;
	TT_TRY(tt_pmus_list(system));
	system->core_types = 0;
	tt_vector_each(pmu, &system->pmus) {
		/* One that cannot be read stays empty, and must not hide the others. */
		struct tt_error *error = tt_pmu_load(system, pmu);
		if (error && tt_error_kind(error) == TT_ERR_NO_MEMORY)
			return error;
		tt_error_free(error);
		system->core_types += pmu->core && (!system->processor || pmu->fields);
	}
	system->cores_counted = true;
	return NULL;
}

struct tt_error *tt_pmus_hybrid(struct tt_event_system *system, bool *hybrid)
{
	if (!system->sign_sought) {
		char path[PATH_MAX];
		system->sign_sought = true;
		(void)snprintf(path, sizeof(path), TT_PMU_DIRECTORY "/%s", system->root,
			       system->hybrid_sign ? system->hybrid_sign : "");
		if (access(path, F_OK) == 0)
			TT_TRY(tt_pmus_load(system));
	}
	*hybrid = system->core_types > 1;
	return NULL;
}

size_t tt_pmu_family_length(const char *name)
{
	const char *last = strrchr(name, '_');
	bool numbered = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
	return numbered ? (size_t)(last - name) : strlen(name);
}

bool tt_pmus_akin(const struct tt_pmu *a, const struct tt_pmu *b)
{
	size_t length = tt_pmu_family_length(a->name);
	return (a->core && b->core) ||
	       (length == tt_pmu_family_length(b->name) && !strncmp(a->name, b->name, length));
}
