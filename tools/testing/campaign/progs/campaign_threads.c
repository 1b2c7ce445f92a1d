// SPDX-License-Identifier: GPL-2.0
// libs: -libverbs -lrdmacm -pthread
/*
 * campaign_threads serve ADDRESS
 * campaign_threads FROM TO MILLISECONDS VARIANT
 *
 * Eight threads post to two RC queue pairs, and all of them poll the one CQ. The variants:
 *
 *   write    signalled RDMA writes, each with its own wr_id
 *   send     sends, which need the peer's receives
 *   one_id   writes that share one wr_id, on queue pairs with sq_sig_all
 *   chain    chains of four writes, of which only the last is signalled
 *   full     writes to send queues so short that posts are refused, and tried again
 */

#include <err.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "account.h"

#define PORT		"18600"
#define QUEUE_PAIRS	2
#define THREADS		8
#define DEPTH		32
#define MAX_CHAIN	4
#define MESSAGE_BYTES	2048
#define THINK_US	40000
#define POLL_US		3000

#define MUST(call) do { if (!(call)) err(1, "%s", #call); } while (0)

struct remote_buffer {
	uint64_t address;
	uint32_t key;
};

static struct connection {
	struct rdma_cm_id *id;
	struct remote_buffer remote;
	/* Signalled requests. They complete in order, so two counts say whose turn is over. */
	atomic_ulong posted, completed;
} connections[QUEUE_PAIRS];

static char buffer[MESSAGE_BYTES];
static const char *variant;
static struct ibv_cq *cq;
static struct ibv_mr *mr;
static uint64_t end;

static bool is(const char *name)
{
	return !strcmp(variant, name);
}

static struct rdma_addrinfo *resolve(const char *address, struct rdma_addrinfo hints)
{
	struct rdma_addrinfo *found;

	hints.ai_port_space = RDMA_PS_TCP;
	MUST(!rdma_getaddrinfo(address, PORT, &hints, &found));
	return found;
}

static void *receive(void *id)
{
	struct ibv_wc wc;

	while (rdma_get_recv_comp(id, &wc) == 1 && !wc.status)
		MUST(!rdma_post_recv(id, NULL, buffer, sizeof(buffer), mr));
	return NULL;
}

static void serve(const char *address)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { 1, DEPTH, 1, 1, 0 } };
	struct rdma_addrinfo passive = { .ai_flags = RAI_PASSIVE };
	struct rdma_cm_id *listener, *id;

	MUST(!rdma_create_ep(&listener, resolve(address, passive), NULL, &attr));
	MUST(!rdma_listen(listener, QUEUE_PAIRS));
	mr = rdma_reg_write(listener, buffer, sizeof(buffer));
	MUST(mr);
	account_ready(0);
	while (!rdma_get_request(listener, &id)) {
		struct remote_buffer offer = { (uintptr_t)buffer, mr->rkey };
		struct rdma_conn_param param = {
			.private_data = &offer, .private_data_len = sizeof(offer),
			.rnr_retry_count = 7,
		};
		pthread_t thread;

		for (int i = 0; i < DEPTH; i++)
			MUST(!rdma_post_recv(id, NULL, buffer, sizeof(buffer), mr));
		MUST(!rdma_accept(id, &param));
		MUST(!pthread_create(&thread, NULL, receive, id));
	}
	err(1, "rdma_get_request");
}

static void connect_to(struct connection *connection, struct rdma_addrinfo *server)
{
	/* With few retries, a long fault fails the queue pair and a short one only delays it. */
	struct rdma_conn_param param = { .retry_count = 2, .rnr_retry_count = 7 };
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, .sq_sig_all = is("one_id"),
		.cap = { is("full") ? 1 : DEPTH, 1, 1, 1, 0 },
	};
	struct rdma_cm_id *id;

	MUST(!rdma_create_ep(&id, server, NULL, NULL));
	if (!cq) {
		cq = ibv_create_cq(id->verbs, 2 * QUEUE_PAIRS * DEPTH, NULL, NULL, 0);
		MUST(cq);
	}
	attr.send_cq = cq;
	attr.recv_cq = cq;
	MUST(!rdma_create_qp(id, NULL, &attr));
	MUST(!rdma_connect(id, &param));
	memcpy(&connection->remote, id->event->param.conn.private_data, sizeof(connection->remote));
	connection->id = id;
}

static void poll_completions(void)
{
	struct ibv_wc wc[THREADS];
	int count = ibv_poll_cq(cq, THREADS, wc);

	MUST(count >= 0);
	for (int i = 0; i < count; i++) {
		if (wc[i].status)
			errx(1, "completion: %s", ibv_wc_status_str(wc[i].status));
		for (int n = 0; n < QUEUE_PAIRS; n++)
			if (connections[n].id->qp->qp_num == wc[i].qp_num)
				connections[n].completed++;
	}
	if (!count)
		usleep(POLL_US);
}

static void post(struct connection *connection, int length)
{
	static atomic_ulong next_id;
	struct ibv_sge sge = { (uintptr_t)buffer, sizeof(buffer), mr->lkey };
	struct ibv_send_wr chain[MAX_CHAIN], *bad;

	for (int i = 0; i < length; i++) {
		bool last = i + 1 == length;

		chain[i] = (struct ibv_send_wr){
			.wr_id = is("one_id") ? 0 : ++next_id, .next = last ? NULL : &chain[i + 1],
			.sg_list = &sge, .num_sge = 1,
			.opcode = is("send") ? IBV_WR_SEND : IBV_WR_RDMA_WRITE,
			.send_flags = last && !is("one_id") ? IBV_SEND_SIGNALED : 0,
			.wr.rdma = { connection->remote.address, connection->remote.key },
		};
	}
	while ((errno = ibv_post_send(connection->id->qp, chain, &bad))) {
		if (errno != ENOMEM || !is("full"))
			err(1, "ibv_post_send");
		poll_completions();
	}
}

static void *work(void *argument)
{
	struct connection *connection = argument;
	int length = is("chain") ? MAX_CHAIN : 1;

	while (now() < end) {
		uint64_t start = now(), turn;

		post(connection, length);
		turn = ++connection->posted;
		while (connection->completed < turn)
			poll_completions();
		account_success(start, length);
		usleep(THINK_US * length);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo *local, hints = { .ai_flags = RAI_PASSIVE };
	pthread_t threads[THREADS];

	if (argc == 3 && !strcmp(argv[1], "serve"))
		serve(argv[2]);
	if (argc != 5)
		errx(2, "give \"serve ADDRESS\", or \"FROM TO MILLISECONDS VARIANT\"");
	variant = argv[4];
	local = resolve(argv[1], hints);
	((struct sockaddr_in *)local->ai_src_addr)->sin_port = 0;
	hints = (struct rdma_addrinfo){
		.ai_src_addr = local->ai_src_addr, .ai_src_len = local->ai_src_len,
	};
	for (int i = 0; i < QUEUE_PAIRS; i++)
		connect_to(&connections[i], resolve(argv[2], hints));
	mr = rdma_reg_msgs(connections[0].id, buffer, sizeof(buffer));
	MUST(mr);

	end = account_ready(atoi(argv[3]));
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_create(&threads[i], NULL, work, &connections[i % QUEUE_PAIRS]));
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_join(threads[i], NULL));
	/* The server keeps its ends, so only this shows that the work was done. */
	for (int i = 0; i < QUEUE_PAIRS; i++)
		MUST(!ibv_destroy_qp(connections[i].id->qp));
	return 0;
}
