/* Burns CPU time on a stack that makecontext started, as body;leaf. */
#include <ucontext.h>

#include "burn.h"

FRAME static void leaf(void)
{
	BURN(100);
}

FRAME static void body(void)
{
	leaf();
}

int main(void)
{
	static char stack[1 << 16];
	static ucontext_t outside, inside;
	MUST(!getcontext(&inside));
	inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	inside.uc_link = &outside;
	makecontext(&inside, body, 0);
	MUST(!swapcontext(&outside, &inside));
	return 0;
}
