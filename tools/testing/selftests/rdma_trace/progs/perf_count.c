// SPDX-License-Identifier: GPL-2.0
/*
 * perf_count ID...
 *
 * Opens a counter of each trace event in its own task, as perf_event_paranoid=2 allows any user to.
 * Prints a line for each: "opened", or the error.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr), .config = atoi(argv[i]),
			.exclude_kernel = 1,
		};
		int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

		puts(fd < 0 ? strerror(errno) : "opened");
	}
	return 0;
}
