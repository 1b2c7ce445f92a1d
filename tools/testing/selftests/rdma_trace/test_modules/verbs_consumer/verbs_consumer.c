// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel consumer that does what the real ones avoid: it posts requests that are refused. It runs
 * once on the rxe device soft0 as it is loaded. Each request's wr_id says which it is.
 */

#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static int result = -ENODEV;

static int move(struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = { .qp_state = state, .port_num = 1, .en_sqd_async_notify = 1 };

	return ib_modify_qp(qp, &attr, IB_QP_STATE | mask);
}

static int reap(struct ib_cq *cq, int count)
{
	struct ib_wc wc;

	for (int tries = 0; count && tries < 3000; tries++) {
		if (ib_poll_cq(cq, 1, &wc) == 1)
			count--;
		else
			msleep(20);
	}
	return count ? -ETIMEDOUT : 0;
}

/* 1 comes too early. Then 2 and 3 are flushed, 4 has too many entries, and 5 is not looked at. */
static int post_sends(struct ib_qp *qp)
{
	struct ib_sge entries[64] = { { .length = 100 }, { .length = 23 } };
	struct ib_send_wr wrs[5];

	for (int i = 0; i < ARRAY_SIZE(wrs); i++)
		wrs[i] = (struct ib_send_wr){
			.wr_id = i + 1, .opcode = IB_WR_SEND, .sg_list = entries, .num_sge = 1,
		};
	wrs[1].next = &wrs[2];
	wrs[2].next = &wrs[3];
	wrs[2].num_sge = 2;
	wrs[2].send_flags = IB_SEND_SIGNALED;
	wrs[3].next = &wrs[4];
	wrs[3].num_sge = ARRAY_SIZE(entries);

	if (!ib_post_send(qp, &wrs[0], NULL) || move(qp, IB_QPS_ERR, 0) ||
	    !ib_post_send(qp, &wrs[1], NULL))
		return -EPROTO;
	return reap(qp->send_cq, 2);
}

/* 11 and 12 are accepted, 13 has too many entries, and 14 is for a queue pair that has no queue. */
static int post_receives(struct ib_qp *qp)
{
	struct ib_sge entries[64] = {};
	struct ib_recv_wr wrs[] = {
		{ .wr_id = 11, .sg_list = entries, .num_sge = 1, .next = &wrs[1] },
		{ .wr_id = 12, .sg_list = entries, .num_sge = 1, .next = &wrs[2] },
		{ .wr_id = 13, .sg_list = entries, .num_sge = ARRAY_SIZE(entries) },
		{ .wr_id = 14, .sg_list = entries, .num_sge = 1 },
	};

	return ib_post_srq_recv(qp->srq, wrs, NULL) && ib_post_recv(qp, &wrs[3], NULL) ? 0 : -EPROTO;
}

static int refuse(struct ib_qp *qp)
{
	return move(qp, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS) ?:
	       post_receives(qp) ?: post_sends(qp);
}

static void note_event(struct ib_event *event, void *drained)
{
	complete(drained);
}

/* A datagram queue pair needs no peer to get to where it can be drained. */
static int drain(struct ib_qp *qp)
{
	if (move(qp, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY) ||
	    move(qp, IB_QPS_RTR, 0) || move(qp, IB_QPS_RTS, IB_QP_SQ_PSN) ||
	    move(qp, IB_QPS_SQD, IB_QP_EN_SQD_ASYNC_NOTIFY))
		return -EPROTO;
	return wait_for_completion_timeout(qp->qp_context, 60 * HZ) ? 0 : -ETIMEDOUT;
}

static int with_qp(struct ib_srq *srq, struct ib_cq *cq, enum ib_qp_type type,
		   int (*run)(struct ib_qp *qp))
{
	DECLARE_COMPLETION_ONSTACK(drained);
	struct ib_qp_init_attr attr = {
		.event_handler = note_event, .qp_context = &drained,
		.send_cq = cq, .recv_cq = cq, .srq = srq,
		.cap = { .max_send_wr = 8, .max_send_sge = 2 },
		.sq_sig_type = IB_SIGNAL_REQ_WR, .qp_type = type,
	};
	struct ib_qp *qp = ib_create_qp(srq->pd, &attr);
	int error;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	pr_info("verbs_consumer: %ps lqpn=%u srqn=%u\n", run, qp->qp_num, srq->res.id);
	error = run(qp);
	ib_destroy_qp(qp);
	return error;
}

static int consume(struct ib_device *device)
{
	struct ib_srq_init_attr srq_attr = { .attr = { .max_wr = 8, .max_sge = 1 } };
	struct ib_cq_init_attr cq_attr = { .cqe = 32 };
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_srq *srq;
	struct ib_cq *cq;
	int error;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	cq = ib_create_cq(device, NULL, NULL, NULL, &cq_attr);
	srq = ib_create_srq(pd, &srq_attr);
	error = PTR_ERR_OR_ZERO(cq) ?: PTR_ERR_OR_ZERO(srq) ?:
		with_qp(srq, cq, IB_QPT_RC, refuse) ?: with_qp(srq, cq, IB_QPT_UD, drain);
	if (!IS_ERR(srq))
		ib_destroy_srq(srq);
	if (!IS_ERR(cq))
		ib_destroy_cq(cq);
	ib_dealloc_pd(pd);
	return error;
}

static int add_device(struct ib_device *device)
{
	if (!strcmp(device->name, "soft0"))
		result = consume(device);
	return -EOPNOTSUPP;
}

static struct ib_client client = { .name = "verbs_consumer", .add = add_device };

static int __init verbs_consumer_init(void)
{
	int error = ib_register_client(&client);

	if (!error)
		ib_unregister_client(&client);
	return error ?: result;
}

static void __exit verbs_consumer_exit(void)
{
}

module_init(verbs_consumer_init);
module_exit(verbs_consumer_exit);
MODULE_DESCRIPTION("A kernel verbs consumer for rdma_trace's tests");
MODULE_LICENSE("GPL");
