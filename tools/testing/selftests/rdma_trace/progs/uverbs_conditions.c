// SPDX-License-Identifier: GPL-2.0
// libs: -libverbs -pthread
/*
 * Takes the steps that its arguments name, each as NAME or NAME=NUMBER. It prints the same, traced
 * or not. The step "exec" runs the arguments after it.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "uverbs.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define LIST_LENGTH 40
#define MOST_FILES 5000

static struct device device;
static struct pair pair;
static int files[MOST_FILES], file_count;

static void show(const char *what, long result)
{
	printf("%s: %ld, errno %d\n", what, result, errno);
}

static long status_of(const char *label)
{
	FILE *file = fopen("/proc/self/status", "r");
	char line[256];
	long value = -1;

	CHECK(file);
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, label, strlen(label)))
			value = atol(line + strlen(label));
	fclose(file);
	return value;
}

/* Opens the device, and makes that many pairs, or one. */
static void start(long pairs)
{
	open_device(&device);
	do
		pair = new_pair(&device);
	while (--pairs > 0);
	printf("descriptors: %d %d\n", device.context->cmd_fd, device.context->async_fd);
}

/* Posts that many lists, or one, each with one completion. */
static void work(long lists)
{
	struct ibv_sge sge = buffer(&device, 100);
	struct ibv_send_wr list[LIST_LENGTH];

	for (int i = 0; i < LIST_LENGTH; i++) {
		list[i] = request(&device, IBV_WR_RDMA_WRITE, i, &sge);
		if (i < LIST_LENGTH - 1) {
			list[i].next = &list[i + 1];
			list[i].send_flags = 0;
		}
	}
	do {
		post(pair.local, list);
		expect(pair.local, IBV_WC_SUCCESS);
	} while (--lists > 0);
	show("bad region", !ibv_reg_mr(device.pd, device.buffer, 0, ACCESS));
}

static void *work_in_thread(void *lists)
{
	work((long)lists);
	return NULL;
}

static void thread(long stack_kib)
{
	pthread_attr_t attr;
	pthread_t id;

	CHECK(!pthread_attr_init(&attr) && !pthread_attr_setstacksize(&attr, stack_kib << 10));
	CHECK(!pthread_create(&id, &attr, work_in_thread, NULL) && !pthread_join(id, NULL));
}

/* The child takes the remaining steps. */
static void child(long unused)
{
	int status;

	(void)unused;
	if (fork()) {
		CHECK(wait(&status) > 0);
		printf("forked: %#x\n", status);
		exit(0);
	}
}

static void take(long mib)
{
	void *memory = mmap(NULL, mib << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	show("taken", memory != MAP_FAILED);
}

/* Leaves nothing for malloc(). */
static void exhaust(long unused)
{
	void *last;

	(void)unused;
	for (size_t size = 1 << 20; size; size /= 2)
		do {
			last = malloc(size);
			/* The compiler must not leave the call out. */
			asm volatile("" : "+r"(last));
		} while (last);
}

static void list_devices(long unused)
{
	(void)unused;
	printf("listed: %d\n", !!ibv_get_device_list(NULL));
	printf("opened: %d\n", !!ibv_open_device(ibv_get_device_list(NULL)[0]));
}

static void lock(long flags)
{
	show("mlockall", mlockall(flags));
}

/* As Python and Java do. */
static void lock_by_name(long flags)
{
	int (*function)(int flags) = dlsym(dlopen("libc.so.6", RTLD_NOW), "mlockall");

	show("mlockall", function(flags));
}

static void locked_within(long mib)
{
	long kib = status_of("VmLck:");

	printf("locked: some %d, within %d\n", kib > 1024, kib <= mib << 10);
}

static void limit_space(long mib)
{
	show("setrlimit", setrlimit(RLIMIT_AS, &(struct rlimit){ mib << 20, mib << 20 }));
}

static void limit_files(long count)
{
	struct rlimit limit;

	CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
	printf("limit: %lu\n", (unsigned long)limit.rlim_cur);
	limit.rlim_cur = count;
	show("setrlimit", setrlimit(RLIMIT_NOFILE, &limit));
}

/* Closes them with no help from the C library. */
static void close_from(long first)
{
	CHECK(!syscall(SYS_close_range, first, ~0U, 0));
}

/* Opens as many files as it can. */
static void open_files(long unused)
{
	int fd = memfd_create("own", 0);

	(void)unused;
	for (; fd >= 0 && file_count < MOST_FILES; fd = dup(fd))
		files[file_count++] = fd;
	show("files", file_count);
}

static void check_files(long unused)
{
	struct stat about;
	int open = 0;

	(void)unused;
	for (int i = 0; i < file_count; i++)
		open += !fstat(files[i], &about);
	printf("still open: %d, written to them: %ld\n", open, (long)about.st_size);
}

/* Gives one action to the calls of these numbers, and another to the rest. */
static void filter(const long *calls, size_t count, uint32_t listed, uint32_t rest, int by_prctl)
{
	struct sock_filter code[32] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	struct sock_fprog program = { count + 3, code };

	for (size_t i = 0; i < count; i++)
		code[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i], count - i, 0);
	code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET, rest);
	code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET, listed);
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!(by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) :
			   syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program)));
}

static void kill_on(long call)
{
	filter(&call, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW, 1);
}

static void refuse(long call)
{
	filter(&call, 1, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW, 1);
}

/* Kills for any call that "start" and "work" do not make on the mock library. */
static void sandbox(long by_prctl)
{
	static const long calls[] = {
		SYS_openat, SYS_close, SYS_write, SYS_brk, SYS_mmap, SYS_munmap, SYS_getrandom,
		SYS_clock_gettime, SYS_exit_group,
	};

	filter(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, by_prctl);
}

static int show_library(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	if (!strstr(info->dlpi_name, "librdma_trace_verbs.so"))
		printf("library: %s\n", info->dlpi_name);
	return 0;
}

static void state(long unused)
{
	sigset_t blocked, pending;
	struct sigaction action;

	(void)unused;
	CHECK(!sigprocmask(SIG_BLOCK, NULL, &blocked) && !sigpending(&pending));
	for (int number = 1; number < 32; number++) {
		CHECK(!sigaction(number, NULL, &action));
		printf("%d%d%d ", sigismember(&blocked, number), sigismember(&pending, number),
		       action.sa_handler != SIG_DFL);
	}
	printf("\nthreads: %ld\n", status_of("Threads:"));
	printf("children: %d\n", waitpid(-1, NULL, WNOHANG | __WALL) != -1);
	dl_iterate_phdr(show_library, NULL);
}

static const struct step {
	const char *name;
	void (*take)(long number);
} steps[] = {
	{ "start", start },
	{ "work", work },
	{ "thread", thread },
	{ "fork", child },
	{ "take", take },
	{ "exhaust", exhaust },
	{ "list", list_devices },
	{ "lock", lock },
	{ "lock-by-name", lock_by_name },
	{ "locked-within", locked_within },
	{ "limit-space", limit_space },
	{ "limit-files", limit_files },
	{ "close-from", close_from },
	{ "open-files", open_files },
	{ "check-files", check_files },
	{ "kill-on", kill_on },
	{ "refuse", refuse },
	{ "sandbox", sandbox },
	{ "state", state },
	{}
};

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	for (int i = 1; i < argc; i++) {
		char *number = strchrnul(argv[i], '=');
		const struct step *step = steps;

		if (!strcmp(argv[i], "exec")) {
			execvp(argv[i + 1], argv + i + 1);
			err(127, "%s", argv[i + 1]);
		}
		if (*number)
			*number++ = 0;
		while (step->name && strcmp(step->name, argv[i]))
			step++;
		if (!step->name)
			errx(2, "there is no step %s", argv[i]);
		errno = EDOM;
		step->take(atol(number));
	}
	return 0;
}
