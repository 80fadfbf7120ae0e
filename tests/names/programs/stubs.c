/* Calls through the procedure linkage table: to other libraries, and to an ifunc of its own. */
int first(void);
int second(void);
int calls(void);

static int chosen(void)
{
	return 1;
}

static int (*choose(void))(void)
{
	return chosen;
}

__attribute__((ifunc("choose"), visibility("hidden"))) int dispatched(void);

int calls(void)
{
	return first() + second() + dispatched();
}
