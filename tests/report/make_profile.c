/* make_profile FILE: writes the recording that standard input describes, as words that each end
 * with a NUL. support/made_up.py is the other half. */
#include <stdio.h>

#include "profile/file.h"

static struct tt_profile *profile;
static struct tt_sample_encoder encoder;
static char *word;

static void must(bool succeeded)
{
	if (!succeeded)
		abort();
}

static void must_work(struct tt_error *error)
{
	if (error)
		fprintf(stderr, "%s\n", tt_error_cause(error));
	must(!error);
}

static const char *next_word(void)
{
	static size_t size;
	must(getdelim(&word, &size, '\0', stdin) > 0);
	return word;
}

static tt_string text(void)
{
	return tt_profile_string(profile, next_word());
}

static uint64_t number(void)
{
	return strtoull(next_word(), NULL, 10);
}

static uint32_t small(void)
{
	return (uint32_t)number();
}

static void read_tasks(void)
{
	for (uint32_t left = small(); left--;) {
		struct tt_process_entry process = {small()};
		process.name = text();
		must(tt_vector_push(&profile->processes, process));
	}
	for (uint32_t left = small(); left--;) {
		struct tt_thread_entry thread = {small()};
		thread.tid = small();
		thread.name = text();
		must(tt_vector_push(&profile->threads, thread));
	}
}

static void read_frame(void)
{
	struct tt_frame frame = {profile->frames.count, small() + 1};
	frame.first_location = (uint32_t)profile->locations.count;
	frame.location_count = small();
	for (uint32_t i = 0; i < frame.location_count; i++) {
		struct tt_function function = {.name = text(), .module = frame.module};
		struct tt_location location = {tt_profile_function(profile, &function), text()};
		location.line = small();
		must(tt_vector_push(&profile->locations, location));
	}
	must(tt_vector_push(&profile->frames, frame));
}

static void read_code(void)
{
	for (uint32_t left = small(); left--;) {
		struct tt_module module = {small()};
		module.path = text();
		must(tt_vector_push(&profile->modules, module));
	}
	for (uint32_t left = small(); left--;)
		read_frame();
	for (uint32_t left = small(); left--;) {
		struct tt_stack stack = {small()};
		stack.frame = small();
		must(tt_vector_push(&profile->stacks, stack));
	}
}

static void read_samples(void)
{
	for (uint32_t left = small(); left--;) {
		struct tt_event_entry event = {text()};
		event.unit = text();
		event.period = number();
		event.user_only = number();
		must(tt_vector_push(&profile->events, event));
	}
	for (uint32_t left = small(); left--;) {
		struct tt_sample_entry sample = {number()};
		sample.weight = number();
		sample.stack = small();
		sample.thread = small();
		sample.event = small();
		sample.quality = (uint8_t)number();
		sample.kernel = number();
		sample.cpu = small();
		sample.own_frames = small();
		must(tt_sample_encode(&encoder, &sample, NULL, 0));
	}
	must(tt_sample_encoder_store(&encoder, profile));
}

static void read_outcome(void)
{
	struct tt_outcome *outcome = &profile->outcome;
	for (uint32_t left = small(); left--;)
		must(tt_vector_push(&profile->origin.command, text()));
	for (uint32_t left = small(); left--;)
		must(tt_vector_push(&profile->warnings, text()));
	profile->origin.host = text();
	profile->origin.rank = small();
	profile->origin.target = small();
	profile->origin.traced = number();
	outcome->duration = number();
	outcome->lost = number();
	outcome->throttled = number();
	outcome->user_time = number();
	outcome->system_time = number();
	outcome->ended = profile->named = number();
}

int main(int argc, char **argv)
{
	must(argc == 2 && (profile = tt_profile_new()));
	read_tasks();
	read_code();
	read_samples();
	read_outcome();
	struct tt_writer *writer;
	must_work(tt_writer_open(argv[1], &writer));
	must_work(tt_writer_commit(writer));
	must_work(profile->named ? tt_writer_finish(writer, profile)
				 : tt_writer_append(writer, profile));
	tt_writer_close(writer);
	return 0;
}
