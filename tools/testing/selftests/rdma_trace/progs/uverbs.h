/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs that talk to each other through the first RDMA device. */
#ifndef UVERBS_H
#define UVERBS_H

#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* How a function of libibverbs is reached. */
#ifndef VERB
#define VERB(name) (name)
#endif

#define BUFFER_SIZE 65536
#define GID_INDEX atoi(getenv("UVERBS_GID_INDEX") ?: "1")
#define QKEY 0x1234
#define SERVICE_LEVEL 3
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
		IBV_ACCESS_REMOTE_ATOMIC)

#define CHECK(condition) check(!!(condition), #condition, __LINE__)

static inline void check(int holds, const char *text, int line)
{
	if (!holds)
		err(1, "line %d: %s", line, text);
}

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	char *buffer;
	union ibv_gid gid;
};

/* Each end has one CQ for both of its queues. */
struct pair {
	struct ibv_qp *local, *remote;
};

struct scenario {
	const char *name;
	void (*run)(struct device *device);
};

/* Opens $UVERBS_DEVICE, or else the first. */
static inline void open_device(struct device *d)
{
	struct ibv_device **list = VERB(ibv_get_device_list)(NULL), **own = list;
	const char *name = getenv("UVERBS_DEVICE");

	while (name && own && *own && strcmp((*own)->name, name))
		own++;
	CHECK(own && *own);
	d->context = VERB(ibv_open_device)(*own);
	CHECK(d->context);
	VERB(ibv_free_device_list)(list);
	d->pd = VERB(ibv_alloc_pd)(d->context);
	d->buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);
	CHECK(d->pd && d->buffer != MAP_FAILED);
	d->mr = VERB(ibv_reg_mr)(d->pd, d->buffer, BUFFER_SIZE, ACCESS);
	CHECK(d->mr);
	CHECK(!VERB(ibv_query_gid)(d->context, 1, GID_INDEX, &d->gid));
}

static inline struct ibv_cq *new_cq(struct device *d, int entries)
{
	struct ibv_cq *cq = VERB(ibv_create_cq)(d->context, entries, NULL, NULL, 0);

	CHECK(cq);
	return cq;
}

static inline struct ibv_qp_cap capacity(unsigned int depth)
{
	return (struct ibv_qp_cap){ depth, depth, 2, 2, 32 };
}

static inline struct ibv_qp *new_qp(struct device *d, enum ibv_qp_type type, struct ibv_cq *cq,
				    unsigned int depth)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = capacity(depth), .qp_type = type,
	};
	struct ibv_qp *qp = VERB(ibv_create_qp)(d->pd, &attr);

	CHECK(qp);
	return qp;
}

static inline struct ibv_qp *new_builder_qp(struct device *d, enum ibv_qp_type type,
					    struct ibv_cq *cq, unsigned int depth)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq, .recv_cq = cq, .cap = capacity(depth), .qp_type = type, .pd = d->pd,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct verbs_context *table = verbs_get_ctx(d->context);
	struct ibv_qp *qp;

	if (type == IBV_QPT_RC)
		attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
				       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	/* This is ibv_create_qp_ex() without its reference to ibv_create_qp(). */
	qp = table->create_qp_ex(d->context, &attr);
	CHECK(qp);
	return qp;
}

static inline struct ibv_ah_attr route(struct device *d)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = d->gid, .sgid_index = GID_INDEX, .hop_limit = 1 },
		.is_global = 1, .sl = SERVICE_LEVEL, .port_num = 1,
	};
}

/* A timeout of 0 waits for ever, and so does a receiver that is not ready. */
static inline void connect_qp(struct device *d, struct ibv_qp *qp, uint32_t peer, int timeout)
{
	struct ibv_qp_attr attr = {
		.port_num = 1, .qkey = QKEY, .qp_access_flags = ACCESS, .path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer, .max_dest_rd_atomic = 4, .max_rd_atomic = 4,
		.min_rnr_timer = 26, .ah_attr = route(d), .timeout = timeout, .retry_cnt = 1,
		.rnr_retry = 7,
	};
	static const int masks[2][3] = {
		{ IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
		{
			IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
			IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
			IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC,
		},
	};

	for (int step = 0; step < 3; step++) {
		attr.qp_state = IBV_QPS_INIT + step;
		CHECK(!VERB(ibv_modify_qp)(qp, &attr,
					   IBV_QP_STATE | masks[qp->qp_type == IBV_QPT_RC][step]));
	}
}

/* Gives the local queue pair a peer of its type. */
static inline struct pair pair_with(struct device *d, struct ibv_qp *local, int timeout)
{
	struct pair p = { local, new_qp(d, local->qp_type, new_cq(d, 1024), 512) };

	connect_qp(d, p.local, p.remote->qp_num, timeout);
	connect_qp(d, p.remote, p.local->qp_num, timeout);
	return p;
}

static inline struct pair new_pair(struct device *d)
{
	return pair_with(d, new_qp(d, IBV_QPT_RC, new_cq(d, 1024), 512), 0);
}

static inline struct pair announced(struct pair p)
{
	printf("lqpn=%u rqpn=%u\n", p.local->qp_num, p.remote->qp_num);
	fflush(stdout);
	return p;
}

static inline void destroy_qp(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp->send_cq;

	CHECK(!VERB(ibv_destroy_qp)(qp) && !VERB(ibv_destroy_cq)(cq));
}

static inline struct ibv_sge buffer(struct device *d, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)d->buffer, length, d->mr->lkey };
}

/* A signalled request. An RDMA operation is aimed at the device's own buffer. */
static inline struct ibv_send_wr request(struct device *d, enum ibv_wr_opcode opcode, uint64_t id,
					 struct ibv_sge *sge)
{
	return (struct ibv_send_wr){
		.wr_id = id, .sg_list = sge, .num_sge = 1, .opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)d->buffer + BUFFER_SIZE / 2, d->mr->rkey },
	};
}

static inline void post(struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	CHECK(!ibv_post_send(qp, wr, &bad));
}

static inline void post_send(struct device *d, struct ibv_qp *qp, enum ibv_wr_opcode opcode,
			     uint64_t id, uint32_t length)
{
	struct ibv_sge sge = buffer(d, length);
	struct ibv_send_wr wr = request(d, opcode, id, &sge);

	post(qp, &wr);
}

static inline void post_recv(struct device *d, struct ibv_qp *qp, uint64_t id, uint32_t length)
{
	struct ibv_sge sge = buffer(d, length);
	struct ibv_recv_wr *bad, wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	CHECK(!ibv_post_recv(qp, &wr, &bad));
}

/* Waits for the next completion, which must have this status. */
static inline struct ibv_wc expect(struct ibv_qp *qp, enum ibv_wc_status status)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(qp->send_cq, 1, &wc)))
		usleep(200);
	if (count < 0 || wc.status != status)
		errx(1, "request %lu has status %d, not %d", wc.wr_id, wc.status, status);
	return wc;
}

static inline void write_and_wait(struct device *d, struct pair p, uint64_t id, uint32_t length)
{
	post_send(d, p.local, IBV_WR_RDMA_WRITE, id, length);
	expect(p.local, IBV_WC_SUCCESS);
}

/* Runs the scenario that the only argument names. The list ends with an empty one. */
static inline int run_scenario(int argc, char **argv, const struct scenario *scenario)
{
	struct device device;

	for (; argc == 2 && scenario->name; scenario++) {
		if (!strcmp(scenario->name, argv[1])) {
			open_device(&device);
			scenario->run(&device);
			return 0;
		}
	}
	errx(2, "give the name of a scenario");
}

#endif
