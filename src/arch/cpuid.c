#include "arch/cpuid.h"

#include <string.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

/* CPUID packs text with the first character in the lowest byte. */
static void unpack(char *text, const uint32_t *words, unsigned count)
{
	for (unsigned i = 0; i < 4 * count; i++)
		text[i] = (char)(words[i / 4] >> 8 * (i % 4));
}

static void gather_brand(tt_cpuid_source *source, void *context, char *brand)
{
	char padded[49] = "";

	for (size_t i = 0; i < 3; i++) {
		struct tt_cpuid_leaf leaf = source(context, TT_CPUID_BRAND + (uint32_t)i);
		unpack(padded + 16 * i, (uint32_t[]){leaf.eax, leaf.ebx, leaf.ecx, leaf.edx}, 4);
	}
	const char *start = padded + strspn(padded, " ");
	size_t length = strlen(start);
	while (length && start[length - 1] == ' ')
		length--;
	memcpy(brand, start, length);
	brand[length] = '\0';
}

struct tt_cpuid tt_cpuid_gather(tt_cpuid_source *source, void *context)
{
	struct tt_cpuid cpuid = {0};
	struct tt_cpuid_leaf first = source(context, 0);

	unpack(cpuid.vendor, (uint32_t[]){first.ebx, first.edx, first.ecx}, 3);
	if (first.eax >= 1) {
		struct tt_cpuid_leaf leaf = source(context, 1);
		cpuid.signature = leaf.eax;
		cpuid.features = leaf.ecx;
	}
	enum tt_vendor vendor = tt_processor_describe(&cpuid).vendor;
	if (vendor == TT_VENDOR_INTEL && first.eax >= 0xa)
		cpuid.architectural = source(context, 0xa).eax;

	uint32_t highest = source(context, TT_CPUID_EXTENDED).eax;
	/* A processor without extended leaves answers with some other leaf's values. */
	if (highest >> 16 != TT_CPUID_EXTENDED >> 16)
		return cpuid;
	if (highest >= TT_CPUID_BRAND + 2)
		gather_brand(source, context, cpuid.brand);
	if (vendor == TT_VENDOR_AMD && highest >= 0x80000001)
		cpuid.extended_features = source(context, 0x80000001).ecx;
	if (vendor == TT_VENDOR_AMD && highest >= TT_CPUID_NODES)
		cpuid.nodes = source(context, TT_CPUID_NODES).ecx;
	if (vendor == TT_VENDOR_AMD && highest >= 0x80000022) {
		struct tt_cpuid_leaf leaf = source(context, 0x80000022);
		cpuid.perfmon_v2 = leaf.eax;
		cpuid.bank_sizes = leaf.ebx;
	}
	return cpuid;
}

#if defined(__x86_64__) || defined(__i386__)
static struct tt_cpuid_leaf ask_processor(void *context, uint32_t number)
{
	struct tt_cpuid_leaf leaf;

	(void)context;
	__cpuid_count(number, 0, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
	return leaf;
}

bool tt_cpuid_read(struct tt_cpuid *cpuid)
{
	*cpuid = tt_cpuid_gather(ask_processor, NULL);
	return true;
}
#else
bool tt_cpuid_read(struct tt_cpuid *cpuid)
{
	*cpuid = (struct tt_cpuid){0};
	return false;
}
#endif
