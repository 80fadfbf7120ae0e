/* Calls each function of handwritten.S as main;outer;calls_NAME;NAME, by name or, with
 * -DBY_POINTER, through a pointer. A decoy leaves stale return addresses where its frame will be.
 */
#include "burn.h"

FRAME static void decoy(int depth)
{
	if (depth)
		decoy(depth - 1);
	KEEP(depth);
}

#ifdef BY_POINTER
#define CALL(name) ((void (*volatile)(long)){name})(200000)
#else
#define CALL(name) name(200000)
#endif

#define CALLER(name)                         \
	void name(long rounds);              \
	FRAME static void calls_##name(void) \
	{                                    \
		REPEAT_FOR(120) {            \
			decoy(20);           \
			CALL(name);          \
		}                            \
	}

CALLER(no_rules)
CALLER(wrong_rules)
CALLER(cfa_below_sp)
CALLER(dispatcher)

FRAME static void outer(void)
{
	calls_no_rules();
	calls_wrong_rules();
	calls_cfa_below_sp();
	calls_dispatcher();
}

int main(void)
{
	outer();
	return 0;
}
