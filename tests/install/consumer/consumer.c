/* Valid as C and as C++. Takes an error from one library and gives it to the other. */
#include <stdio.h>
#include <ticktally/profile.h>
#include <ticktally/ticktally.h>

int main(void)
{
	struct tt_profile *profile = NULL;
	struct tt_error *error = tt_profile_open("absent.tally", NULL, &profile);
	if (!error)
		return 1;
	printf("%s\n%s\n", tt_version(), tt_error_cause(error));
	tt_error_free(error);
	return 0;
}
