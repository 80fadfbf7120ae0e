/* Prints each weather station's lowest, median and highest temperature, from lines such as
 * "oslo -3.5". It is slower than it looks: docs/tour.md finds out why. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MOST_STATIONS = 1000
};

struct station {
	char name[32];
	double *readings;
	size_t count;
};

static struct station stations[MOST_STATIONS];
static size_t station_count;

static char *read_file(const char *path)
{
	char *text = NULL;
	size_t capacity = 0;
	FILE *file = fopen(path, "r");
	if (!file)
		err(EXIT_FAILURE, "%s", path);
	if (getdelim(&text, &capacity, '\0', file) < 0)
		errx(EXIT_FAILURE, "%s has no readings", path);
	fclose(file);
	return text;
}

static struct station *find_station(const char *name)
{
	for (size_t i = 0; i < station_count; i++)
		if (strcmp(stations[i].name, name) == 0)
			return &stations[i];
	if (station_count == MOST_STATIONS)
		errx(EXIT_FAILURE, "there are more than %d stations", MOST_STATIONS);
	struct station *station = &stations[station_count++];
	snprintf(station->name, sizeof(station->name), "%s", name);
	return station;
}

static void add_reading(struct station *station, double degrees)
{
	station->readings = reallocarray(station->readings, station->count + 1, sizeof(degrees));
	if (!station->readings)
		err(EXIT_FAILURE, "%s", station->name);
	station->readings[station->count++] = degrees;
}

static void load(char *text)
{
	char name[sizeof(stations->name)];
	double degrees;
	for (char *end; (end = strchr(text, '\n')); text = end + 1) {
		if (sscanf(text, "%31s %lf", name, &degrees) != 2)
			continue;
		struct station *station = find_station(name);
		add_reading(station, degrees);
	}
}

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

static void summarise(struct station *station)
{
	double *readings = station->readings;
	qsort(readings, station->count, sizeof(*readings), by_value);
	printf("%-16s %6.1f %6.1f %6.1f\n", station->name, readings[0],
	       readings[station->count / 2], readings[station->count - 1]);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_FAILURE, "usage: weather FILE");
	char *text = read_file(argv[1]);
	load(text);
	free(text);
	for (size_t i = 0; i < station_count; i++)
		summarise(&stations[i]);
}
