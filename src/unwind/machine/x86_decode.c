#include "unwind/machine/x86_decode.h"

enum {
	LONGEST_INSTRUCTION = 15,
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

/* What follows each opcode of the first two maps:
 *   .  nothing             m  ModRM            p  (a prefix)       x  (not valid)
 *   b  a byte              B  ModRM, a byte    w  2 bytes          e  3 bytes
 *   z  2 or 4 bytes        Z  ModRM and z      d  4 bytes          v  2, 4 or 8 bytes
 *   a  an address          t  ModRM, and an immediate if it is `test`  */
static const char operand_forms[] = "mmmmbzxxmmmmbzx." /* 00 */
				    "mmmmbzxxmmmmbzxx" /* 10 */
				    "mmmmbzpxmmmmbzpx" /* 20 */
				    "mmmmbzpxmmmmbzpx" /* 30 */
				    "pppppppppppppppp" /* 40 */
				    "................" /* 50 */
				    "xxxmppppzZbB...." /* 60 */
				    "bbbbbbbbbbbbbbbb" /* 70 */
				    "BZxBmmmmmmmmmmmm" /* 80 */
				    "..........x....." /* 90 */
				    "aaaa....bz......" /* a0 */
				    "bbbbbbbbvvvvvvvv" /* b0 */
				    "BBw.xxBZe.w..bx." /* c0 */
				    "mmmmxxx.mmmmmmmm" /* d0 */
				    "bbbbbbbbddxb...." /* e0 */
				    "p.pp..tt......mm" /* f0 */
				    "mmmmx.....x.xm.B" /* 0f 00 */
				    "mmmmmmmmmmmmmmmm" /* 0f 10 */
				    "mmmmxxxxmmmmmmmm" /* 0f 20 */
				    "......x.xxxxxxxx" /* 0f 30 */
				    "mmmmmmmmmmmmmmmm" /* 0f 40 */
				    "mmmmmmmmmmmmmmmm" /* 0f 50 */
				    "mmmmmmmmmmmmmmmm" /* 0f 60 */
				    "BBBBmmm.mmmmmmmm" /* 0f 70 */
				    "dddddddddddddddd" /* 0f 80 */
				    "mmmmmmmmmmmmmmmm" /* 0f 90 */
				    "...mBmmm...mBmmm" /* 0f a0 */
				    "mmmmmmmmmmBmmmmm" /* 0f b0 */
				    "mmBmBBBm........" /* 0f c0 */
				    "mmmmmmmmmmmmmmmm" /* 0f d0 */
				    "mmmmmmmmmmmmmmmm" /* 0f e0 */
				    "mmmmmmmmmmmmmmmm" /* 0f f0 */;

/* The integer registers that each of these opcodes writes:
 *   r  reg     m  r/m     x  both     R, M, X  the same, a byte of it
 *   a  rax     d  rax and rdx         c  rcx   s  rax, rcx, rsi and rdi     ?  it depends  */
static const char written_forms[] = "MmRraa..MmRraa.." /* 00 */
				    "MmRraa..MmRraa.." /* 10 */
				    "MmRraa..MmRraa.." /* 20 */
				    "MmRraa.........." /* 30 */
				    "................" /* 40 */
				    "........rrrrrrrr" /* 50 */
				    "...r.....r.rssss" /* 60 */
				    "................" /* 70 */
				    "??.?..XxMmRrmr.m" /* 80 */
				    "????????ad.....a" /* 90 */
				    "aa..ssss..ssssss" /* a0 */
				    "RRRRRRRRrrrrrrrr" /* b0 */
				    "Mm....Mm.....a.." /* c0 */
				    "MmMm...a.......a" /* d0 */
				    "ccc.aa......aa.." /* e0 */
				    "......??......??" /* f0 */
				    "mdrr.?.........." /* 0f 00 */
				    "..............?." /* 0f 10 */
				    "mm..........??.." /* 0f 20 */
				    ".ddd............" /* 0f 30 */
				    "rrrrrrrrrrrrrrrr" /* 0f 40 */
				    "r..............." /* 0f 50 */
				    "................" /* 0f 60 */
				    "..............?." /* 0f 70 */
				    "................" /* 0f 80 */
				    "MMMMMMMMMMMMMMMM" /* 0f 90 */
				    "..?.mm.....mmm?r" /* 0f a0 */
				    "??rmrrrrr.mmrrrr" /* 0f b0 */
				    "Xx...r.?rrrrrrrr" /* 0f c0 */
				    ".......r........" /* 0f d0 */
				    "................" /* 0f e0 */
				    "................" /* 0f f0 */;

struct decoder {
	struct tt_cursor code;
	uint8_t rex;
	bool short_operand, short_address, has_segment;
};

/* Returns the first byte that is not a prefix. */
static uint8_t read_prefixes(struct decoder *decoder, struct tt_x86_instruction *out)
{
	uint8_t byte;
	while (operand_forms[byte = tt_cursor_u8(&decoder->code)] == 'p') {
		decoder->rex = (byte & 0xf0) == 0x40 ? byte : 0;
		decoder->short_operand |= byte == 0x66;
		decoder->short_address |= byte == 0x67;
		decoder->has_segment |= byte == 0x64 || byte == 0x65;
		if (byte == 0xf2 || byte == 0xf3 || (byte == 0x66 && !out->prefix))
			out->prefix = byte;
	}
	return byte;
}

/* Returns the opcode map. */
static unsigned read_vex(struct decoder *decoder, uint8_t escape, struct tt_x86_instruction *out)
{
	static const uint8_t prefixes[] = {0, 0x66, 0xf3, 0xf2};
	uint8_t first = tt_cursor_u8(&decoder->code), last = first;
	unsigned map = 1;
	decoder->rex = (uint8_t)~first >> 5 & REX_R;
	if (escape != 0xc5) {
		last = tt_cursor_u8(&decoder->code);
		map = first & (escape == 0x62 ? 0x07 : 0x1f);
		decoder->rex = (uint8_t)((uint8_t)~first >> 5 | (last >> 4 & REX_W));
	}
	if (escape == 0x62)
		tt_cursor_u8(&decoder->code);
	out->is_vex = true;
	out->vex_register = (uint8_t)~last >> 3 & 15;
	out->prefix = prefixes[last & 3];
	return map;
}

static unsigned read_opcode(struct decoder *decoder, struct tt_x86_instruction *out)
{
	struct tt_cursor *code = &decoder->code;
	uint8_t byte = read_prefixes(decoder, out);
	bool is_xop = byte == 0x8f && tt_cursor_left(code) && (*code->at & 0x1f) >= 8;
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62 || is_xop) {
		unsigned map = read_vex(decoder, byte, out);
		if (!map)
			tt_cursor_fail(code);
		return map << 8 | tt_cursor_u8(code);
	}
	if (byte != 0x0f)
		return byte;
	byte = tt_cursor_u8(code);
	if (byte == 0x38 || byte == 0x3a)
		return (byte == 0x38 ? 0x200U : 0x300U) | tt_cursor_u8(code);
	return 0x100U | byte;
}

static char operand_form(unsigned opcode)
{
	switch (opcode >> 8) {
	case 0:
	case 1:
		return operand_forms[opcode];
	case 2:
	case 5: /* 5 and 6 are for half precision, 8 to 10 for XOP. */
	case 6:
	case 9:
		return 'm';
	case 3:
	case 8:
		return 'B';
	case 10:
		return 'Z';
	default:
		return 'x';
	}
}

static uint8_t extend(const struct decoder *decoder, unsigned field, unsigned rex_bit)
{
	return (uint8_t)((field & 7) | (decoder->rex & rex_bit ? 8 : 0));
}

static int32_t read_signed(struct tt_cursor *code, size_t size)
{
	const uint8_t *bytes = tt_cursor_bytes(code, size);
	if (!bytes || !size)
		return 0;
	uint32_t value = bytes[size - 1] & 0x80 ? UINT32_MAX : 0;
	while (size--)
		value = value << 8 | bytes[size];
	return (int32_t)value;
}

static void read_modrm(struct decoder *decoder, struct tt_x86_instruction *out)
{
	uint8_t modrm = tt_cursor_u8(&decoder->code);
	unsigned mod = modrm >> 6;
	out->extension = modrm >> 3 & 7;
	out->reg = extend(decoder, out->extension, REX_R);
	if (mod == 3) {
		out->rm = extend(decoder, modrm, REX_B);
		return;
	}
	bool has_sib = (modrm & 7) == 4;
	uint8_t sib = has_sib ? tt_cursor_u8(&decoder->code) : modrm;
	bool has_index = has_sib && extend(decoder, sib >> 3, REX_X) != TT_RSP;
	bool has_base = mod || (sib & 7) != TT_RBP;
	out->displacement = read_signed(&decoder->code, mod == 2 || !has_base ? 4 : mod);
	if (has_index || decoder->short_address || decoder->has_segment)
		return;
	if (has_base)
		out->base = extend(decoder, sib, REX_B);
	else if (!has_sib)
		out->base = TT_X86_RIP;
}

static size_t immediate_size(const struct decoder *decoder, char form,
			     const struct tt_x86_instruction *instruction)
{
	size_t full = decoder->short_operand && !instruction->is_wide ? 2 : 4;
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return instruction->is_wide ? 8 : full;
	case 'a':
		return decoder->short_address ? 4 : 8;
	case 't':
		if (instruction->extension > 1)
			return 0;
		return instruction->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

bool tt_x86_decode(struct tt_cursor code, struct tt_x86_instruction *instruction)
{
	struct decoder decoder = {
		.code = tt_cursor_over(code.at, TT_MIN(tt_cursor_left(&code), LONGEST_INSTRUCTION)),
	};
	*instruction =
		(struct tt_x86_instruction){.rm = TT_X86_NO_REGISTER, .base = TT_X86_NO_REGISTER};
	instruction->opcode = (uint16_t)read_opcode(&decoder, instruction);
	instruction->has_rex = decoder.rex;
	instruction->is_wide = decoder.rex & REX_W;

	char form = operand_form(instruction->opcode);
	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		read_modrm(&decoder, instruction);
	else
		instruction->reg = extend(&decoder, instruction->opcode, REX_B);
	instruction->immediate =
		read_signed(&decoder.code, immediate_size(&decoder, form, instruction));
	if (form == 'x' || decoder.code.failed)
		return false;
	instruction->length = (uint8_t)(decoder.code.at - code.at);
	return true;
}

static unsigned bit(unsigned reg)
{
	return reg < TT_X86_REGISTERS ? 1U << reg : 0;
}

/* Without REX, 4 to 7 are the second bytes of the first four registers. */
static unsigned byte_bit(const struct tt_x86_instruction *instruction, unsigned reg)
{
	return bit(!instruction->has_rex && reg < 8 ? reg & 3 : reg);
}

/* Where an even opcode works on bytes and the odd one after it on words. */
static unsigned sized_rm(const struct tt_x86_instruction *instruction)
{
	return instruction->opcode & 1 ? bit(instruction->rm)
				       : byte_bit(instruction, instruction->rm);
}

static unsigned written_irregularly(const struct tt_x86_instruction *instruction)
{
	unsigned reg = bit(instruction->reg), rm = bit(instruction->rm);
	unsigned extension = instruction->extension;
	switch (instruction->opcode) {
	case 0x80 ... 0x83: /* arithmetic, cmp */
		return extension == 7 ? 0 : sized_rm(instruction);
	case 0x90 ... 0x97: /* nop, xchg */
		return instruction->reg == TT_RAX ? 0 : reg | bit(TT_RAX);
	case 0xf6 ... 0xf7: /* test, not, neg, mul, div */
		if (extension >= 4)
			return bit(TT_RAX) | bit(TT_RDX);
		return extension >= 2 ? sized_rm(instruction) : 0;
	case 0xfe ... 0xff: /* inc, dec */
		return extension < 2 ? sized_rm(instruction) : 0;
	case 0x105: /* syscall */
		return bit(TT_RAX) | bit(TT_RCX) | bit(TT_R11);
	case 0x11e: /* rdssp */
		return extension == 1 ? rm : 0;
	case 0x12c ... 0x12d: /* cvtsd2si and its kin */
		return instruction->prefix >= 0xf2 ? reg : 0;
	case 0x17e: /* movd, movq */
		return instruction->prefix == 0xf3 ? 0 : rm;
	case 0x1a2: /* cpuid */
		return bit(TT_RAX) | bit(TT_RBX) | bit(TT_RCX) | bit(TT_RDX);
	case 0x1ae: /* rdfsbase, rdgsbase */
		return extension < 2 ? rm : 0;
	case 0x1b0 ... 0x1b1: /* cmpxchg */
		return sized_rm(instruction) | bit(TT_RAX);
	case 0x1c7: /* cmpxchg16b, rdrand */
		return rm | bit(TT_RAX) | bit(TT_RDX);
	case 0x2f0 ... 0x2f2: /* movbe, crc32, andn */
	case 0x2f5:	      /* bzhi, pdep, pext */
	case 0x2f7:	      /* bextr, shifts */
	case 0x3f0:	      /* rorx */
		return reg;
	case 0x2f3: /* blsi, blsmsk, blsr */
		return bit(instruction->vex_register);
	case 0x2f6: /* adcx, adox, mulx */
		return instruction->is_vex ? reg | bit(instruction->vex_register) : reg;
	case 0x314 ... 0x317: /* pextr, extractps */
		return rm;
	case 0x361: /* pcmpestri */
	case 0x363: /* pcmpistri */
		return bit(TT_RCX);
	default:
		return 0;
	}
}

unsigned tt_x86_written(const struct tt_x86_instruction *instruction)
{
	unsigned opcode = instruction->opcode, reg = instruction->reg, rm = instruction->rm;
	/* With VEX, these rows work on mask registers, and kmov alone writes an integer one. */
	if (instruction->is_vex && (opcode >> 4 == 0x14 || opcode >> 4 == 0x19))
		return opcode == 0x193 ? bit(reg) : 0;
	switch (opcode < 0x200 ? written_forms[opcode] : '?') {
	case '.':
		return 0;
	case 'r':
		return bit(reg);
	case 'm':
		return bit(rm);
	case 'x':
		return bit(reg) | bit(rm);
	case 'R':
		return byte_bit(instruction, reg);
	case 'M':
		return byte_bit(instruction, rm);
	case 'X':
		return byte_bit(instruction, reg) | byte_bit(instruction, rm);
	case 'a':
		return bit(TT_RAX);
	case 'c':
		return bit(TT_RCX);
	case 'd':
		return bit(TT_RAX) | bit(TT_RDX);
	case 's':
		return bit(TT_RAX) | bit(TT_RCX) | bit(TT_RSI) | bit(TT_RDI);
	default:
		return written_irregularly(instruction);
	}
}
