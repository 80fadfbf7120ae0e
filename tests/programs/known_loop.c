/* known_loop TURNS */
#include "known_loop.h"

#include "burn.h"

int main(int argc, char **argv)
{
	MUST(argc == 2);
	known_loop((uint64_t)NUMBER(argv[1]));
	return 0;
}
