// A little of all that debug information and call frame information describe. It includes nothing,
// so that it is small and compiles for any machine.
extern "C" int elsewhere(void *);
volatile int sink;

namespace shapes
{
template <int N> struct Row {
	int cells[N];
	int sum(int count);
	__attribute__((always_inline)) void fill(int value)
	{
		for (int i = 0; i < value; i++)
			sink = cells[i % N] = sink ? elsewhere(this) : value;
	}
};

template <int N> __attribute__((noinline)) int Row<N>::sum(int count)
{
	fill(count);
	if (__builtin_expect(sink == 7, 0))
		__builtin_trap();
	return cells[count % N];
}
} // namespace shapes

static __attribute__((noinline)) int aligned(int size)
{
	alignas(64) char block[64];
	return elsewhere(block) + elsewhere(__builtin_alloca(size));
}

extern "C" int entry(int count)
{
	shapes::Row<3> row;
	row.fill(count);
	auto twice = [&](int n) { return row.sum(n) + row.sum(n + 1); };
	return count > 9 ? aligned(count) : twice(count);
}
