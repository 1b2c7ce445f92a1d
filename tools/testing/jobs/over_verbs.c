// SPDX-License-Identifier: GPL-2.0
/*
 * The messages of steps.c over one RC QP for each peer. RANK, WORLD_SIZE and DEVICE are in the environment, and
 * the ranks find each other through files in the working directory.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "steps.h"

#define DEPTH 16
#define GID_INDEX 1

struct card {
	union ibv_gid gid;
	uint32_t qpns[MAX_RANKS];
};

static struct ibv_qp *qps[MAX_RANKS];
static int arrived[MAX_RANKS], pending;
static struct ibv_comp_channel *channel;
static struct ibv_cq *cq;
static struct ibv_mr *mr;
static int naps;

static void post_receive(int peer)
{
	struct ibv_sge part = { (uintptr_t)mr->addr, mr->length, mr->lkey };
	struct ibv_recv_wr request = { .wr_id = peer, .sg_list = &part, .num_sge = 1 }, *bad;

	if (ibv_post_recv(qps[peer], &request, &bad))
		errx(1, "ibv_post_recv");
}

static void publish(const char *kind, const struct card *card)
{
	char name[32];
	FILE *file;

	snprintf(name, sizeof(name), "%s.%d", kind, rank);
	file = fopen(name, "w");
	if (!file || fwrite(card, sizeof(*card), 1, file) != 1 || fclose(file))
		err(1, "%s", name);
}

static struct card await(const char *kind, int peer)
{
	struct card card;
	char name[32];

	snprintf(name, sizeof(name), "%s.%d", kind, peer);
	for (size_t count = 0; !count; usleep(20000)) {
		FILE *file = fopen(name, "r");

		if (file) {
			count = fread(&card, sizeof(card), 1, file);
			fclose(file);
		}
	}
	return card;
}

static void connect_to(int peer)
{
	struct card card = await("card", peer);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .path_mtu = IBV_MTU_1024, .dest_qp_num = card.qpns[rank],
		.min_rnr_timer = 12, .timeout = 16, .retry_cnt = 7, .rnr_retry = 7,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh = { card.gid, .sgid_index = GID_INDEX, .hop_limit = 64 } },
	};
	int error = ibv_modify_qp(qps[peer], &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);

	for (int count = 0; count < DEPTH; count++)
		post_receive(peer);
	attr.qp_state = IBV_QPS_RTR;
	error |= ibv_modify_qp(qps[peer], &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	attr.qp_state = IBV_QPS_RTS;
	error |= ibv_modify_qp(qps[peer], &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
	if (error)
		errx(1, "cannot connect to rank %d", peer);
}

void join(const char *waits, int bytes)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .sq_sig_all = 1, .cap = { DEPTH, DEPTH, 1, 1 } };
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct card card;

	rank = atoi(getenv("RANK"));
	size = atoi(getenv("WORLD_SIZE"));
	while (*device && strcmp(ibv_get_device_name(*device), getenv("DEVICE")))
		device++;
	context = *device ? ibv_open_device(*device) : NULL;
	if (!context || ibv_query_gid(context, 1, GID_INDEX, &card.gid))
		errx(1, "cannot open the device");
	naps = !strcmp(waits, "nap");
	channel = strcmp(waits, "event") ? NULL : ibv_create_comp_channel(context);
	pd = ibv_alloc_pd(context);
	mr = ibv_reg_mr(pd, calloc(1, bytes), bytes, IBV_ACCESS_LOCAL_WRITE);
	cq = ibv_create_cq(context, 2 * DEPTH * MAX_RANKS, NULL, channel, 0);
	if (!mr || !cq || (channel && ibv_req_notify_cq(cq, 0)))
		errx(1, "cannot make a region and a CQ");
	init.send_cq = cq;
	init.recv_cq = cq;
	for (int peer = 0; peer < size; peer++) {
		qps[peer] = peer == rank ? NULL : ibv_create_qp(pd, &init);
		card.qpns[peer] = qps[peer] ? qps[peer]->qp_num : 0;
	}
	publish("card", &card);
	for (int peer = 0; peer < size; peer++)
		if (peer != rank)
			connect_to(peer);
	publish("ready", &card);
	for (int peer = 0; peer < size; peer++)
		await("ready", peer);
}

static void idle(void)
{
	struct ibv_cq *notified;
	void *tag;

	if (channel && !ibv_get_cq_event(channel, &notified, &tag)) {
		ibv_ack_cq_events(cq, 1);
		ibv_req_notify_cq(cq, 0);
	} else if (naps) {
		usleep(200);
	} else {
		sched_yield();
	}
}

static void progress(void)
{
	struct ibv_wc wc;

	if (ibv_poll_cq(cq, 1, &wc) < 1) {
		idle();
	} else if (wc.status) {
		errx(1, "%s", ibv_wc_status_str(wc.status));
	} else if (wc.opcode == IBV_WC_RECV) {
		arrived[wc.wr_id]++;
		post_receive(wc.wr_id);
	} else {
		pending--;
	}
}

void send_to(int peer, int bytes)
{
	struct ibv_sge part = { (uintptr_t)mr->addr, bytes, mr->lkey };
	struct ibv_send_wr request = { .sg_list = &part, .num_sge = 1, .opcode = IBV_WR_SEND }, *bad;

	if (ibv_post_send(qps[peer], &request, &bad))
		errx(1, "ibv_post_send");
	pending++;
}

void receive_from(int peer)
{
	while (!arrived[peer])
		progress();
	arrived[peer]--;
}

void finish_sends(void)
{
	while (pending)
		progress();
}

int reduce_all(int bytes)
{
	return 0;
}
