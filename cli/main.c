#include <stdio.h>
#include <ticktally/ticktally.h>

int main(void)
{
	printf("ticktally %s\n", tt_version());
	return 0;
}
