#include "spot.h"

volatile int sink;

namespace geometry {
template <typename T> struct Box {
	INLINE T area(T side) const
	{
		SPOT(area); // @area
		return side * side;
	}
};

namespace {
struct Hidden {
	static INLINE int twice(int side)
	{
		return 2 * Box<int>().area(side); // @twice
	}
};
} // namespace

OUTLINE int measure(int side)
{
	sink = Hidden::twice(side); // @measure
	return sink;
}

OUTLINE int measure(double)
{
	SPOT(overload); // @overload
	return sink;
}

static INLINE void both()
{
	SPOT(both);
}
void (*volatile pointer)() = both;
} // namespace geometry

int main(int argc, char **)
{
	auto outlined = [](int count) OUTLINE {
		sink = geometry::Box<char>().area(char(count)); // @lambda
	};
	outlined(argc);
	geometry::both();
	return geometry::measure(argc) + geometry::measure(1.0 * argc);
}
