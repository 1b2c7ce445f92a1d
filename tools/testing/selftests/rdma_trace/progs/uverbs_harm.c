// SPDX-License-Identifier: GPL-2.0
// libs: -libverbs -pthread
/* What a tracer could disturb. Each scenario prints the same, traced or not. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>

#include "uverbs.h"

#define THREADS 4
#define ROUNDS 100
#define UNPOLLED 1400

/* glibc's own allocator, under the names that the ones below do not hide. */
typeof(malloc) __libc_malloc;
typeof(calloc) __libc_calloc;
typeof(realloc) __libc_realloc;

static __thread unsigned long allocations;

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	allocations++;
	return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	allocations++;
	return __libc_realloc(old, size);
}

static void show(const char *what, long result)
{
	printf("%s: %ld, errno %d\n", what, result, errno);
	errno = EDOM;
}

static void results(struct device *d)
{
	struct pair p = new_pair(d);
	struct ibv_sge sge = buffer(d, 4096);
	struct ibv_send_wr *bad, wr = request(d, IBV_WR_RDMA_WRITE, 1, &sge), copy;
	struct ibv_recv_wr *bad_recv, recv = { .num_sge = 1 << 30, .sg_list = (void *)8 };
	struct ibv_cq_init_attr_ex cq = { .cqe = -1 };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	struct ibv_async_event event;
	struct ibv_wc wc;

	/* The device has these pages pinned, and nothing else may look at them. */
	CHECK(!mprotect(d->buffer, BUFFER_SIZE, PROT_NONE));
	memcpy(&copy, &wr, sizeof(wr));
	errno = EDOM;
	show("empty poll", ibv_poll_cq(p.local->send_cq, 1, &wc));
	show("post", ibv_post_send(p.local, &wr, &bad));
	show("request changed", memcmp(&copy, &wr, sizeof(wr)));
	show("completion", expect(p.local, IBV_WC_SUCCESS).wr_id);
	show("no requests", ibv_post_send(p.local, NULL, &bad));
	show("no bad_wr", ibv_post_send(p.local, &wr, NULL));
	wr.send_flags |= IBV_SEND_INLINE;
	show("too long to inline", ibv_post_send(p.local, &wr, &bad));
	show("bad_wr", bad == &wr);
	show("wild receive", ibv_post_recv(p.local, &recv, &bad_recv));
	show("bad transition", ibv_modify_qp(p.local, &attr, IBV_QP_STATE));
	show("bad CQ", !ibv_create_cq_ex(d->context, &cq));
	show("bad region", !ibv_reg_mr(d->pd, (void *)4096, 1, ACCESS));
	show("bad change", ibv_rereg_mr(d->mr, -1, NULL, NULL, 0, 0));
	show("region", ibv_dereg_mr(ibv_reg_mr(d->pd, &wc, sizeof(wc), ACCESS)));
	show("no builder", !ibv_qp_to_qp_ex(p.local));
	show("bad import", !ibv_import_device(-1));
	fcntl(d->context->async_fd, F_SETFL, O_NONBLOCK);
	show("no event", ibv_get_async_event(d->context, &event));
	show("open", !ibv_open_device(d->context->device));
	show("destroy", ibv_destroy_qp(p.local));
}

static void no_allocation(struct device *d)
{
	struct pair p = pair_with(d, new_builder_qp(d, IBV_QPT_RC, new_cq(d, 16), 8), 0);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p.local);

	CHECK(allocations);
	allocations = 0;
	for (int i = 0; i < ROUNDS; i++) {
		write_and_wait(d, p, i, 100);
		post_recv(d, p.remote, i, 100);
		ibv_wr_start(qp);
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_send(qp);
		ibv_wr_set_sge(qp, d->mr->lkey, (uintptr_t)d->buffer, 100);
		CHECK(!ibv_wr_complete(qp));
		expect(p.local, IBV_WC_SUCCESS);
		expect(p.remote, IBV_WC_SUCCESS);
	}
	printf("allocations: %lu\n", allocations);
}

static struct device *shared_device;
static struct pair shared_pair;

/* A request's length is its wr_id, and any thread may get its completion. */
static void *share(void *number)
{
	for (uintptr_t i = 1; i <= ROUNDS; i++) {
		uint32_t id = (uintptr_t)number * ROUNDS + i;

		write_and_wait(shared_device, shared_pair, id, id);
	}
	return NULL;
}

static void *churn_queues(void *number)
{
	for (uintptr_t i = 1; i <= ROUNDS / 10; i++) {
		struct pair p = new_pair(shared_device);
		uint32_t id = (uintptr_t)number * ROUNDS + i;

		write_and_wait(shared_device, p, id, id);
		destroy_qp(p.local);
		destroy_qp(p.remote);
	}
	return NULL;
}

static void in_threads(struct device *d, void *(*work)(void *))
{
	pthread_t thread[THREADS];

	shared_device = d;
	for (uintptr_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&thread[i], NULL, work, (void *)i));
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(thread[i], NULL));
}

static void threads(struct device *d)
{
	shared_pair = new_pair(d);
	in_threads(d, share);
	puts("done");
}

static size_t allocated(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* The tracer takes about 140 KiB for each of these 80 queue pairs. */
static void churn(struct device *d)
{
	size_t before = allocated();

	in_threads(d, churn_queues);
	printf("leaked: %d\n", allocated() > before + (256 << 10));
}

static void work_afresh(uint32_t length)
{
	struct device device;

	open_device(&device);
	write_and_wait(&device, new_pair(&device), 1, length);
}

static void child(struct device *d)
{
	write_and_wait(d, new_pair(d), 1, 300);
}

static void forks(struct device *d)
{
	struct pair p = new_pair(d);
	sigset_t mask;
	int status;

	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR1);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	for (int exec = 0; exec < 2; exec++) {
		pid_t pid = fork();

		sigprocmask(SIG_BLOCK, NULL, &mask);
		CHECK(pid >= 0 && sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGTERM));
		if (!pid && exec)
			execl("/proc/self/exe", "uverbs_harm", "child", NULL);
		if (!pid) {
			work_afresh(200);
			exit(7);
		}
		CHECK(wait(&status) == pid);
		printf("child: %#x\n", status);
		fflush(stdout);
	}
	write_and_wait(d, p, 1, 100);
}

static sem_t waiting;

static void *await_event(void *context)
{
	struct ibv_async_event event;

	sem_post(&waiting);
	ibv_get_async_event(context, &event);
	return NULL;
}

static void cancel(struct device *d)
{
	pthread_t thread;
	void *result;

	CHECK(!sem_init(&waiting, 0, 0) && !pthread_create(&thread, NULL, await_event, d->context));
	CHECK(!sem_wait(&waiting) && !pthread_cancel(thread) && !pthread_join(thread, &result));
	printf("cancelled: %d\n", result == PTHREAD_CANCELED);
}

/* Signals that arrived while main() had them blocked. */
static void signals(struct device *d)
{
	sigset_t pending;

	write_and_wait(d, new_pair(d), 1, 100);
	sigpending(&pending);
	printf("pending: %d\n", !sigisemptyset(&pending));
}

/* More sends than the tracer remembers wait in a CQ. */
static void unpolled(struct device *d)
{
	struct pair p = pair_with(d, new_qp(d, IBV_QPT_RC, new_cq(d, UNPOLLED), 7), 0);
	struct ibv_sge sge = buffer(d, 1);
	struct ibv_send_wr *bad, wr = request(d, IBV_WR_RDMA_WRITE, 0, &sge);

	for (; wr.wr_id < UNPOLLED; wr.wr_id++)
		while (ibv_post_send(p.local, &wr, &bad))
			usleep(200);
	for (int i = 0; i < UNPOLLED; i++)
		expect(p.local, IBV_WC_SUCCESS);
	puts("done");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "results", results },
		{ "no-allocation", no_allocation },
		{ "threads", threads },
		{ "churn", churn },
		{ "fork", forks },
		{ "child", child },
		{ "cancel", cancel },
		{ "signals", signals },
		{ "unpolled", unpolled },
		{}
	};
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	return run_scenario(argc, argv, scenarios);
}
