#include "object/kallsyms.h"

#include <fcntl.h>

#define BOOT_ID_SIZE 16

struct tt_build_id tt_boot_id(void)
{
	TT_AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	struct tt_build_id id = {0};
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return id;
	for (const char *at = text; id.length < BOOT_ID_SIZE; at += 2) {
		at += *at == '-';
		if (strspn(at, "0123456789abcdef") < 2)
			return (struct tt_build_id){0};
		id.bytes[id.length++] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
	}
	return id;
}
