#include "source/tracer/mend.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/net.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/cursor.h"
#include "kernel/files.h"

enum {
	/* The kernel's own results, which it turns into a new start or EINTR. */
	RESTART_FIRST = 512,
	RESTART_UNLESS_HANDLED = 514,
	RESTART_LAST = 516,
	CLOSE_32 = 6,
	SOCKETCALL_32 = 102,
	MEMORY_DEVICES = 1, /* The major number of /dev/zero and /dev/urandom. */
	LARGEST_TRANSFER = 0x7ffff000,
};

enum layout {
	BUFFER,	 /* descriptor, address, length */
	VECTOR,	 /* descriptor, pieces, count */
	MESSAGE, /* descriptor, header, flags */
	RANDOM,	 /* address, length */
	FILE_TO, /* descriptor, descriptor, offset, length */
};

/* When the call, left alone, moves all that was asked for. */
enum whole_if {
	ALWAYS,
	OUTPUT_BLOCKS,
	INPUT_IS_ENDLESS,
	ASKED_TO_WAIT,
};

struct tt_transfer_kind {
	int number[2]; /* For 32-bit x86, and for this machine. */
	int rest[2];   /* The call that moves one piece. */
	enum layout layout;
	enum whole_if whole_if;
	int flags_at; /* The argument with MSG_ flags, or 0. */
};

static const struct tt_transfer_kind kinds[] = {
	{{3, SYS_read}, {3, SYS_read}, BUFFER, INPUT_IS_ENDLESS, 0},
	{{145, SYS_readv}, {3, SYS_read}, VECTOR, INPUT_IS_ENDLESS, 0},
	{{4, SYS_write}, {4, SYS_write}, BUFFER, OUTPUT_BLOCKS, 0},
	{{146, SYS_writev}, {4, SYS_write}, VECTOR, OUTPUT_BLOCKS, 0},
	{{369, SYS_sendto}, {369, SYS_sendto}, BUFFER, OUTPUT_BLOCKS, 3},
	{{370, SYS_sendmsg}, {369, SYS_sendto}, MESSAGE, OUTPUT_BLOCKS, 2},
	{{371, SYS_recvfrom}, {371, SYS_recvfrom}, BUFFER, ASKED_TO_WAIT, 3},
	{{372, SYS_recvmsg}, {371, SYS_recvfrom}, MESSAGE, ASKED_TO_WAIT, 2},
	{{239, SYS_sendfile}, {239, SYS_sendfile}, FILE_TO, ALWAYS, 0},
	{{355, SYS_getrandom}, {355, SYS_getrandom}, RANDOM, ALWAYS, 0},
};

bool tt_call_was_interrupted(const struct tt_system_call *call)
{
	return call->result == -EINTR ||
	       (call->result <= -RESTART_FIRST && call->result >= -RESTART_LAST);
}

bool tt_call_is_fragile(long number)
{
	static const int waits[] = {
#ifdef SYS_epoll_wait
		SYS_epoll_wait,
#endif
#ifdef SYS_epoll_pwait2
		SYS_epoll_pwait2,
#endif
#ifdef SYS_semop
		SYS_semop,	  SYS_semtimedop,
#endif
		SYS_epoll_pwait,  SYS_rt_sigtimedwait, SYS_io_getevents,
	};
	for (size_t i = 0; i < TT_COUNT(waits); i++)
		if (waits[i] == number)
			return true;
	for (size_t i = 0; i < TT_COUNT(kinds); i++)
		if (kinds[i].number[1] == number)
			return kinds[i].whole_if != INPUT_IS_ENDLESS;
	return false;
}

static uint64_t flags_of(const struct tt_transfer *transfer)
{
	return transfer->kind->flags_at ? transfer->call.arguments[transfer->kind->flags_at] : 0;
}

static bool is_stream(const char *path)
{
	char protocol[32] = "";
	return getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
}

static bool blocks(pid_t tid, int fd)
{
	char path[64];
	char flags[32];
	(void)snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", tid, fd);
	return tt_file_field(path, "flags", flags, sizeof(flags)) &&
	       !(strtoul(flags, NULL, 8) & O_NONBLOCK);
}

static bool would_be_whole(pid_t tid, const struct tt_transfer *transfer)
{
	if (transfer->kind->whole_if == ALWAYS)
		return true;
	int fd = (int)transfer->call.arguments[0];
	uint64_t flags = flags_of(transfer);
	char path[64];
	struct stat file;
	(void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	if (flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB) || stat(path, &file) < 0)
		return false;
	if (transfer->kind->whole_if == INPUT_IS_ENDLESS)
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
		       minor(file.st_rdev) >= 5 && minor(file.st_rdev) <= 9;
	if (transfer->kind->whole_if == ASKED_TO_WAIT)
		return flags & MSG_WAITALL && is_stream(path) && blocks(tid, fd);
	return (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode)) &&
	       blocks(tid, fd);
}

struct piece {
	uint64_t address, length;
	uint64_t later, later_count; /* The iovecs that follow it. */
};

static struct piece take_piece(struct tt_cursor *words, size_t word_size)
{
	uint64_t address = tt_cursor_sized(words, word_size);
	return (struct piece){.address = address, .length = tt_cursor_sized(words, word_size)};
}

/* The first part of the program's buffers that has not been moved; empty if there is none. */
static struct piece next_piece(pid_t tid, const struct tt_transfer *transfer)
{
	enum layout layout = transfer->kind->layout;
	const uint64_t *arguments = transfer->call.arguments + (layout != RANDOM);
	size_t word = transfer->registers.word_size;
	uint64_t done = (uint64_t)transfer->call.result;
	struct piece given = {.address = arguments[0],
			      .length = arguments[layout == FILE_TO ? 2 : 1]};
	if (layout != VECTOR && layout != MESSAGE)
		return (struct piece){.address = given.address + done,
				      .length = given.length - TT_MIN(done, given.length)};
	uint64_t room[2 * IOV_MAX];
	struct tt_cursor words;
	if (layout == MESSAGE) {
		words = tt_cursor_over(
			room, tt_tracee_read(tid, given.address + 2 * word, room, 2 * word));
		given = take_piece(&words, word);
	}
	size_t size = TT_MIN(given.length, IOV_MAX) * 2 * word;
	words = tt_cursor_over(room, tt_tracee_read(tid, given.address, room, size));
	struct piece next = {0};
	uint64_t end = 0;
	for (uint64_t later = given.address + 2 * word; tt_cursor_left(&words); later += 2 * word) {
		struct piece piece = take_piece(&words, word);
		end += piece.length;
		if (next.length)
			next.later_count += end <= LARGEST_TRANSFER;
		else if (done < end)
			next = (struct piece){piece.address + piece.length - (end - done),
					      end - done, later, 0};
	}
	return next;
}

static bool move_piece(pid_t tid, struct tt_transfer *transfer, struct piece piece)
{
	uint64_t length = TT_MIN(piece.length, LARGEST_TRANSFER - (uint64_t)transfer->call.result);
	struct tt_system_call rest = transfer->call;
	rest.number = transfer->kind->rest[transfer->registers.word_size == 8];
	if (transfer->kind->layout == FILE_TO) {
		rest.arguments[3] = length;
	} else if (transfer->kind->layout == RANDOM) {
		rest.arguments[0] = piece.address;
		rest.arguments[1] = length;
	} else {
		rest = (struct tt_system_call){
			.number = rest.number,
			.result = rest.result,
			.arguments = {rest.arguments[0], piece.address, length,
				      flags_of(transfer) & ~(uint64_t)MSG_FASTOPEN}};
	}
	struct tt_detour detour = {rest, piece.later, piece.later_count};
	return length && tt_detour_take(tid, &transfer->registers, &detour, &transfer->site);
}

/* 32-bit C libraries reach the socket calls through one, whose arguments are in memory. */
static struct tt_system_call unwrap_socketcall(pid_t tid, const struct tt_system_call *call)
{
	static const int direct[] = {[SYS_SEND] = 369, [SYS_SENDTO] = 369,   [SYS_SENDMSG] = 370,
				     [SYS_RECV] = 371, [SYS_RECVFROM] = 371, [SYS_RECVMSG] = 372};
	uint32_t words[4] = {0};
	tt_tracee_read(tid, call->arguments[1], words, sizeof(words));
	return (struct tt_system_call){
		.number = call->arguments[0] < TT_COUNT(direct) ? direct[call->arguments[0]] : 0,
		.result = call->result,
		.arguments = {words[0], words[1], words[2], words[3]}};
}

bool tt_mend(pid_t tid, const struct tt_registers *registers, const struct tt_system_call *call,
	     struct tt_transfer *transfer)
{
	bool wide = registers->word_size == 8;
	/* If a signal of the program's own is due as well, this still ends in EINTR. A close has
	 * given up its descriptor whatever it returns. */
	if (call->result == -EINTR && call->number != (wide ? SYS_close : CLOSE_32))
		tt_registers_return(tid, registers, -RESTART_UNLESS_HANDLED);
	const struct tt_system_call made =
		!wide && call->number == SOCKETCALL_32 ? unwrap_socketcall(tid, call) : *call;
	for (size_t i = 0; call->result > 0 && i < TT_COUNT(kinds); i++) {
		if (kinds[i].number[wide] != made.number)
			continue;
		*transfer = (struct tt_transfer){
			.kind = &kinds[i], .registers = *registers, .call = made};
		struct piece piece = next_piece(tid, transfer);
		return piece.length && would_be_whole(tid, transfer) &&
		       move_piece(tid, transfer, piece);
	}
	return false;
}

bool tt_transfer_step(pid_t tid, struct tt_transfer *transfer)
{
	transfer->inside = !transfer->inside;
	if (transfer->inside)
		return true;
	struct tt_registers registers;
	struct tt_system_call rest;
	if (tt_registers_read(tid, &registers) && tt_registers_call(tid, &registers, &rest) &&
	    (rest.result > 0 || tt_call_was_interrupted(&rest))) {
		transfer->call.result += TT_MAX(rest.result, 0);
		if (move_piece(tid, transfer, next_piece(tid, transfer)))
			return true;
	}
	tt_transfer_end(tid, transfer);
	return false;
}

void tt_transfer_end(pid_t tid, const struct tt_transfer *transfer)
{
	tt_registers_return(tid, &transfer->registers, transfer->call.result);
}
