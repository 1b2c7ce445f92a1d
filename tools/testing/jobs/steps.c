// SPDX-License-Identifier: GPL-2.0
/*
 * steps PATTERN WAITS BYTES MICROSECONDS: one rank of a job that computes and exchanges messages. It goes on for
 * ever, unless STEPS is in the environment: it then prints the mean nanoseconds of that many.
 *
 * A third of its computing takes the processor, and the rest is a sleep, as if for a GPU. At SIGUSR1 it reads
 * "FACTOR READS FAULTS" from the file work.RANK: how many times longer to compute, and how many blocks of
 * /dev/nullb0 to read and to fault in during each step.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "steps.h"

#define BLOCK 4096
#define BLOCKS 4096
#define WARM_UP 2

int rank, size;
static int bytes, microseconds, reads, faults;
static double factor = 1;
static sig_atomic_t has_new_work;

static void note_signal(int signal)
{
	__atomic_store_n(&has_new_work, 1, __ATOMIC_RELAXED);
}

static void read_work(void)
{
	char name[32];
	FILE *file;

	snprintf(name, sizeof(name), "work.%d", rank);
	file = fopen(name, "r");
	if (!file || fscanf(file, "%lf %d %d", &factor, &reads, &faults) != 3)
		err(1, "%s", name);
	fclose(file);
}

static void use_disk(void)
{
	static _Alignas(BLOCK) char block[BLOCK];
	static int disk, next;
	static char *map;

	if (!disk) {
		disk = open("/dev/nullb0", O_RDONLY | O_DIRECT);
		map = mmap(NULL, BLOCK * BLOCKS, PROT_READ, MAP_SHARED, disk, 0);
		if (map == MAP_FAILED || madvise(map, BLOCK * BLOCKS, MADV_RANDOM))
			err(1, "/dev/nullb0");
	}
	for (int count = 0; count < reads; count++)
		if (pread(disk, block, BLOCK, 0) != BLOCK)
			err(1, "read");
	for (int count = 0; count < faults; count++) {
		char *page = map + BLOCK * (next++ % BLOCKS);

		__atomic_load_n(page, __ATOMIC_RELAXED);
		madvise(page, BLOCK, MADV_DONTNEED);
		posix_fadvise(disk, page - map, BLOCK, POSIX_FADV_DONTNEED);
	}
}

static double microseconds_of(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void compute(double share)
{
	double time = microseconds * share * factor * (0.95 + 0.1 * drand48());

	if (__atomic_exchange_n(&has_new_work, 0, __ATOMIC_RELAXED))
		read_work();
	if (reads || faults)
		use_disk();
	usleep(time * 2 / 3);
	time = microseconds_of(CLOCK_THREAD_CPUTIME_ID) + time / 3;
	while (microseconds_of(CLOCK_THREAD_CPUTIME_ID) < time)
		;
}

static void ring(void)
{
	compute(1);
	send_to((rank + 1) % size, bytes);
	receive_from((rank + size - 1) % size);
}

/* One message goes round, so one rank works at a time. */
static void token(void)
{
	static int has_begun;

	if (rank || has_begun++)
		receive_from((rank + size - 1) % size);
	compute(0.5);
	send_to((rank + 1) % size, bytes);
}

static void all(void)
{
	compute(1);
	for (int step = 1; step < size; step++)
		send_to((rank + step) % size, bytes);
	for (int step = 1; step < size; step++)
		receive_from((rank + step) % size);
}

static void tree(void)
{
	compute(1);
	for (int child = 2 * rank + 1; child < size && child <= 2 * rank + 2; child++)
		receive_from(child);
	if (rank) {
		send_to((rank - 1) / 2, bytes);
		receive_from((rank - 1) / 2);
	}
	for (int child = 2 * rank + 1; child < size && child <= 2 * rank + 2; child++)
		send_to(child, bytes);
}

static void allreduce(void)
{
	compute(1);
	if (!reduce_all(bytes))
		errx(1, "this transport cannot reduce");
}

static void master(void)
{
	if (rank) {
		receive_from(0);
		compute(0.5);
		send_to(0, bytes);
		return;
	}
	compute(2);
	for (int worker = 1; worker < size; worker++)
		send_to(worker, bytes);
	for (int worker = 1; worker < size; worker++)
		receive_from(worker);
}

/* Its second stage takes longest. A stage asks for each message with a small one. */
static void pipeline(void)
{
	if (rank) {
		send_to(rank - 1, 8);
		receive_from(rank - 1);
	}
	compute(rank == 1 ? 1.5 : 0.5);
	if (rank < size - 1) {
		receive_from(rank + 1);
		send_to(rank + 1, bytes);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*step)(void);
	} patterns[] = {
		{ "ring", ring }, { "token", token }, { "all", all }, { "tree", tree },
		{ "allreduce", allreduce }, { "master", master }, { "pipeline", pipeline }, {}
	}, *pattern = patterns;
	long last = getenv("STEPS") ? atol(getenv("STEPS")) + WARM_UP : -1;
	double start = 0;

	while (argc == 5 && pattern->name && strcmp(pattern->name, argv[1]))
		pattern++;
	if (argc != 5 || !pattern->name)
		errx(2, "usage: steps PATTERN WAITS BYTES MICROSECONDS");
	bytes = atoi(argv[3]);
	microseconds = atoi(argv[4]);
	signal(SIGUSR1, note_signal);
	join(argv[2], bytes);
	srand48(rank);
	for (long step = 1; step != last + 1; step++) {
		pattern->step();
		finish_sends();
		if (step == WARM_UP) {
			printf("rank %d is %d\n", rank, getpid());
			fflush(stdout);
			start = microseconds_of(CLOCK_MONOTONIC);
		}
	}
	printf("step %.0f\n", 1000 * (microseconds_of(CLOCK_MONOTONIC) - start) / (last - WARM_UP));
	return 0;
}
