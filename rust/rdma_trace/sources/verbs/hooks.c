// SPDX-License-Identifier: GPL-2.0
/*
 * The operations of a verbs provider, and the functions of ib_core, that driver.rs hooks.
 */

#include <linux/siphash.h>
#include <rdma/ib_verbs.h>

#include <trace/events/rdma_core.h>
#include <rdma_trace/function.h>

#define FUNCTION_IN(type, member) (*((struct type *)NULL)->member)

RDMA_TRACE_FUNCTION_LIKE(post_send, FUNCTION_IN(ib_device_ops, post_send), int,
			 TP_PROTO(struct ib_qp *queue, const struct ib_send_wr *wr,
				  const struct ib_send_wr **bad_wr),
			 TP_ARGS(queue, wr, bad_wr));
RDMA_TRACE_FUNCTION_LIKE(post_recv, FUNCTION_IN(ib_device_ops, post_recv), int,
			 TP_PROTO(struct ib_qp *queue, const struct ib_recv_wr *wr,
				  const struct ib_recv_wr **bad_wr),
			 TP_ARGS(queue, wr, bad_wr));
RDMA_TRACE_FUNCTION_LIKE(post_srq_recv, FUNCTION_IN(ib_device_ops, post_srq_recv), int,
			 TP_PROTO(struct ib_srq *queue, const struct ib_recv_wr *wr,
				  const struct ib_recv_wr **bad_wr),
			 TP_ARGS(queue, wr, bad_wr));
RDMA_TRACE_FUNCTION_LIKE(poll_cq, FUNCTION_IN(ib_device_ops, poll_cq), int,
			 TP_PROTO(struct ib_cq *cq, int num_entries, struct ib_wc *wc),
			 TP_ARGS(cq, num_entries, wc));

RDMA_TRACE_FUNCTION(ib_create_qp_kernel, struct ib_qp *,
		    TP_PROTO(struct ib_pd *pd, struct ib_qp_init_attr *attr, const char *caller),
		    TP_ARGS(pd, attr, caller));
RDMA_TRACE_FUNCTION(ib_modify_qp, int,
		    TP_PROTO(struct ib_qp *qp, struct ib_qp_attr *attr, int mask),
		    TP_ARGS(qp, attr, mask));
RDMA_TRACE_FUNCTION(ib_destroy_qp_user, int,
		    TP_PROTO(struct ib_qp *qp, struct ib_udata *udata), TP_ARGS(qp, udata));

RDMA_TRACE_TRACEPOINT(cq_poll, TP_PROTO(const struct ib_cq *cq, int requested, int rc),
		      TP_ARGS(cq, requested, rc));

RDMA_TRACE_FUNCTION(ib_dispatch_event, void,
		    TP_PROTO(const struct ib_event *event), TP_ARGS(event));
/* It is static, and what ib_core makes the event handler of every queue pair. */
RDMA_TRACE_FUNCTION_LIKE(__ib_qp_event_handler, FUNCTION_IN(ib_qp, event_handler), void,
			 TP_PROTO(struct ib_event *event, void *context), TP_ARGS(event, context));
