/* Spends its time in functions that have two names each. */
static volatile unsigned long sum;

void strong_name(void) __asm__("__GI_strong");
__attribute__((noinline)) void strong_name(void)
{
	for (unsigned long i = 0; i < 20000000; i++)
		sum += i;
}
void weak_name(void) __attribute__((weak, alias("__GI_strong")));

__attribute__((noinline)) void brief(void)
{
	for (unsigned long i = 0; i < 20000000; i++)
		sum ^= i;
}
void the_longer_name(void) __attribute__((alias("brief")));

int main(void)
{
	strong_name();
	brief();
	return 0;
}
