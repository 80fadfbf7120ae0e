#include "symbol/disassembler.h"

#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdio.h>

#include "base/strings.h"
#include "unwind/machine/x86_decode.h"

/* What is used of Capstone is declared here, so that building needs none of its files. */
enum {
	ARCH_ARM64 = 1,
	ARCH_X86 = 3,
	MODE_32 = 1 << 2,
	MODE_64 = 1 << 3,
};

/* A cs_insn is this head, the instruction's bytes and then its words. */
struct decoded_head {
	unsigned id;
	uint64_t address;
	uint16_t size;
	char bytes[];
};

struct decoded_words {
	char mnemonic[32], operands[160];
};

static struct {
	int (*open)(int architecture, int mode, size_t *handle);
	int (*close)(size_t *handle);
	void *(*malloc)(size_t handle);
	void (*free)(void *decoded, size_t count);
	bool (*disasm_iter)(size_t handle, const uint8_t **code, size_t *size, uint64_t *address,
			    void *decoded);
	size_t byte_room; /* Differs between versions; 0 when none could be loaded. */
} capstone;

#define BIND(name) (*(void **)&capstone.name = dlsym(library, "cs_" #name))

static void load(void)
{
	static const struct {
		const char *name;
		size_t byte_room;
	} versions[] = {{"libcapstone.so.5", 24}, {"libcapstone.so.4", 16}};
	for (size_t i = 0; i < TT_COUNT(versions) && !capstone.byte_room; i++) {
		void *library = dlopen(versions[i].name, RTLD_LAZY | RTLD_LOCAL);
		if (library && BIND(open) && BIND(close) && BIND(malloc) && BIND(free) &&
		    BIND(disasm_iter))
			capstone.byte_room = versions[i].byte_room;
	}
}

struct tt_error *tt_disassembler_open(struct tt_disassembler *disassembler,
				      const struct tt_elf *binary)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	*disassembler = (struct tt_disassembler){binary};
	bool arm64 = binary->machine == EM_AARCH64;
	if (!arm64 && binary->machine != EM_X86_64 && binary->machine != EM_386)
		return tt_errorf(TT_ERR_UNSUPPORTED, "only x86 and arm64 code can be disassembled");
	pthread_once(&once, load);
	if (!capstone.byte_room)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "Capstone 4 or 5 is not installed"),
			"install the package libcapstone4, libcapstone5 or capstone");
	int x86_mode = binary->machine == EM_386 ? MODE_32 : MODE_64;
	if (capstone.open(arm64 ? ARCH_ARM64 : ARCH_X86, arm64 ? 0 : x86_mode,
			  &disassembler->handle))
		return tt_errorf(TT_ERR_UNSUPPORTED, "this Capstone was built without %s",
				 arm64 ? "arm64" : "x86");
	disassembler->decoded = capstone.malloc(disassembler->handle);
	TT_TRY_ALLOC(disassembler->decoded);
	return NULL;
}

void tt_disassembler_close(struct tt_disassembler *disassembler)
{
	if (disassembler->decoded)
		capstone.free(disassembler->decoded, 1);
	if (disassembler->handle)
		capstone.close(&disassembler->handle);
}

static uint64_t whole_number(const char *text)
{
	char *end;
	uint64_t number = strtoull(text, &end, 0);
	return *end ? 0 : number;
}

static uint64_t x86_target(const struct decoded_words *words, uint64_t next)
{
	const char *prefix_end = strrchr(words->mnemonic, ' ');
	const char *verb = prefix_end ? prefix_end + 1 : words->mnemonic;
	if (*verb != 'j' && !tt_starts_with(verb, "call") && !tt_starts_with(verb, "loop"))
		return 0;
	const char *relative = strstr(words->operands, "[rip ");
	if (!relative)
		return whole_number(words->operands);
	const char *sign = relative + strlen("[rip ");
	uint64_t distance = strtoull(sign + 1, NULL, 0);
	return *sign == '-' ? next - distance : next + distance;
}

static uint64_t arm64_target(const struct decoded_words *words)
{
	static const char *const branches[] = {"b", "bl", "cbz", "cbnz", "tbz", "tbnz"};
	bool branches_off = tt_starts_with(words->mnemonic, "b.");
	for (size_t i = 0; i < TT_COUNT(branches); i++)
		branches_off |= strcmp(words->mnemonic, branches[i]) == 0;
	const char *last = strrchr(words->operands, '#');
	return branches_off && last ? whole_number(last + 1) : 0;
}

/* Capstone lacks the newest extensions. Knowing their lengths keeps what follows in step. */
static size_t undecoded_size(const struct tt_elf *binary, struct tt_cursor code)
{
	struct tt_x86_instruction fields;
	if (binary->machine == EM_AARCH64)
		return TT_MIN(tt_cursor_left(&code), 4);
	return binary->machine == EM_X86_64 && tt_x86_decode(code, &fields) ? fields.length : 1;
}

static void spell_bytes(struct tt_instruction *instruction, const uint8_t *bytes)
{
	int used = 0;
	for (size_t i = 0; i < TT_MIN(instruction->size, 16); i++)
		used += snprintf(instruction->text + used, sizeof(instruction->text) - (size_t)used,
				 "%s0x%02x", i ? ", " : ".byte   ", bytes[i]);
}

bool tt_disassemble(struct tt_disassembler *disassembler, uint64_t address,
		    struct tt_instruction *instruction)
{
	const struct tt_elf *binary = disassembler->binary;
	struct tt_cursor code = tt_elf_from(binary, address);
	const uint8_t *at = code.at;
	size_t left = tt_cursor_left(&code);
	if (!left)
		return false;
	if (!capstone.disasm_iter(disassembler->handle, &at, &left, &address,
				  disassembler->decoded)) {
		instruction->size = (uint32_t)undecoded_size(binary, code);
		instruction->target = 0;
		spell_bytes(instruction, code.at);
		return true;
	}
	const struct decoded_head *head = disassembler->decoded;
	const struct decoded_words *words = (const void *)(head->bytes + capstone.byte_room);
	instruction->size = head->size;
	instruction->target =
		binary->machine == EM_AARCH64 ? arm64_target(words) : x86_target(words, address);
	(void)snprintf(instruction->text, sizeof(instruction->text),
		       *words->operands ? "%-7s %s" : "%s%s", words->mnemonic, words->operands);
	return true;
}
