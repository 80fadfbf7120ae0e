// Counts what filling a vector costs, with whichever of its events this machine has.
//
//     c++ count.cpp $(pkg-config --cflags --libs ticktally)
#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

#include <ticktally/ticktally.h>

static void check(tt_error *error)
{
	std::unique_ptr<tt_error, decltype(&tt_error_free)> owner(error, tt_error_free);
	if (error)
		throw std::runtime_error(tt_error_cause(error));
}

static void measure()
{
	tt_counters_opts opts = {};
	opts.size = sizeof(opts);
	opts.flags = TT_COUNTERS_TOLERANT;
	tt_counters *set = nullptr;
	check(tt_counters_open("page-faults,instructions", &opts, &set));
	std::unique_ptr<tt_counters, decltype(&tt_counters_close)> owner(set, tt_counters_close);

	check(tt_counters_enable(set));
	std::vector<int> numbers(1 << 20, 1);
	check(tt_counters_disable(set));

	std::vector<tt_count> counts(tt_counters_size(set));
	check(tt_counters_read_counts(set, counts.data()));
	for (size_t i = 0; i < counts.size(); i++) {
		const tt_counter_info *info = tt_counters_info(set, i);
		if (counts[i].state == TT_COUNT_MEASURED)
			std::cout << counts[i].value << ' ' << info->name << '\n';
		else
			std::cout << info->name << ": "
				  << (info->failure ? tt_error_cause(info->failure) : "not counted")
				  << '\n';
	}
}

int main()
{
	try {
		measure();
	} catch (const std::exception &failure) {
		std::cerr << failure.what() << '\n';
		return 1;
	}
}
