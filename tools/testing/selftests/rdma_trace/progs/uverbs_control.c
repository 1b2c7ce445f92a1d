// SPDX-License-Identifier: GPL-2.0
// libs: -libverbs
/* Makes, changes and destroys queue pairs, regions and windows, also in ways that fail. */
#include "uverbs.h"

static void queue_pairs(struct device *d)
{
	struct ibv_cq *cq = new_cq(d, 16);
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = capacity(7), .qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp = ibv_create_qp(d->pd, &init);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	struct ibv_sge sge = buffer(d, 100);
	struct ibv_send_wr wr = request(d, IBV_WR_SEND, 1, &sge);
	struct pair p;

	CHECK(qp);
	p = announced(pair_with(d, qp, 20));
	printf("pid=%d\n", getpid());
	CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE) == EINVAL);

	/* The peer has no receive. A reset discards the first send, and an error flushes the next. */
	wr.send_flags = 0;
	post(qp, &wr);
	attr.qp_state = IBV_QPS_RESET;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	connect_qp(d, qp, p.remote->qp_num, 20);
	sge.length = 200;
	post(qp, &wr);
	attr.qp_state = IBV_QPS_ERR;
	CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_QKEY) == EINVAL);
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	expect(qp, IBV_WC_WR_FLUSH_ERR);
	CHECK(!ibv_destroy_qp(qp));

	init.cap.max_send_wr = 1 << 30;
	CHECK(!ibv_create_qp(d->pd, &init) && errno == EINVAL);
}

static struct ibv_mr *shown(const char *name, struct ibv_mr *mr)
{
	CHECK(mr);
	printf("%s=%#x\n", name, mr->rkey);
	return mr;
}

/* Each region has a length of its own. The parentheses avoid the header's macros. */
static void regions(struct device *d)
{
	struct ibv_mr *mr = shown("plain", (ibv_reg_mr)(d->pd, d->buffer, 1000, ACCESS));

	printf("pid=%d buffer=%p\n", getpid(), d->buffer);
	CHECK(!ibv_dereg_mr(mr));
	shown("iova2", ibv_reg_mr_iova2(d->pd, d->buffer, 3000, 0x30000, 0));
	mr = shown("iova", (ibv_reg_mr_iova)(d->pd, d->buffer, 2000, 0x20000, ACCESS));
	CHECK(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE));
	CHECK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, NULL, 4000, 0));
	CHECK(!ibv_reg_mr(d->pd, (void *)4096, 5000, ACCESS) && errno == EFAULT);
	/* The first is how libraries probe for dma-buf, which gives no event. */
	CHECK(!ibv_reg_dmabuf_mr(d->pd, 0, 0, 0, -1, ACCESS));
	CHECK(!ibv_reg_dmabuf_mr(d->pd, 0, 6000, 0x60000, STDOUT_FILENO, ACCESS));
	printf("dmabuf_error=%d\n", errno);
	CHECK(!ibv_alloc_null_mr(d->pd) && errno == EOPNOTSUPP);
}

/* A bound window keeps its region from being deregistered. */
static void window(struct device *d)
{
	struct ibv_mr *mr = ibv_reg_mr(d->pd, d->buffer, 7000, ACCESS | IBV_ACCESS_MW_BIND);
	struct ibv_mw *mw = ibv_alloc_mw(d->pd, IBV_MW_TYPE_1);
	struct pair p = announced(new_pair(d));
	struct ibv_mw_bind bind = {
		.wr_id = 9, .send_flags = IBV_SEND_SIGNALED,
		.bind_info = { shown("region", mr), (uintptr_t)d->buffer, 100, 0 },
	};

	CHECK(mw && !ibv_bind_mw(p.local, mw, &bind));
	expect(p.local, IBV_WC_SUCCESS);
	printf("key=%#x\n", mw->rkey);
	CHECK(ibv_dereg_mr(mr) == EINVAL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "queue-pairs", queue_pairs },
		{ "regions", regions },
		{ "window", window },
		{}
	};

	return run_scenario(argc, argv, scenarios);
}
