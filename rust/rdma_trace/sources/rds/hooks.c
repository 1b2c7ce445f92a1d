// SPDX-License-Identifier: GPL-2.0
/*
 * The functions of rds and rds_rdma that driver.rs hooks.
 */

#include "rds.h"
#include "ib.h"

#include <rdma_trace/function.h>

RDMA_TRACE_FUNCTION(rds_cmsg_rdma_args, int,
		    TP_PROTO(struct rds_sock *rs, struct rds_message *rm, struct cmsghdr *cmsg,
			     struct rds_iov_vector *vec),
		    TP_ARGS(rs, rm, cmsg, vec));
RDMA_TRACE_FUNCTION(rds_cmsg_atomic, int,
		    TP_PROTO(struct rds_sock *rs, struct rds_message *rm, struct cmsghdr *cmsg),
		    TP_ARGS(rs, rm, cmsg));

RDMA_TRACE_FUNCTION(rds_ib_xmit_rdma, int,
		    TP_PROTO(struct rds_connection *conn, struct rm_rdma_op *op),
		    TP_ARGS(conn, op));
RDMA_TRACE_FUNCTION(rds_ib_xmit_atomic, int,
		    TP_PROTO(struct rds_connection *conn, struct rm_atomic_op *op),
		    TP_ARGS(conn, op));

RDMA_TRACE_FUNCTION(rds_rdma_send_complete, void,
		    TP_PROTO(struct rds_message *rm, int status), TP_ARGS(rm, status));
RDMA_TRACE_FUNCTION(rds_atomic_send_complete, void,
		    TP_PROTO(struct rds_message *rm, int status), TP_ARGS(rm, status));

RDMA_TRACE_FUNCTION(rds_rdma_free_op, void, TP_PROTO(struct rm_rdma_op *op), TP_ARGS(op));
RDMA_TRACE_FUNCTION(rds_atomic_free_op, void, TP_PROTO(struct rm_atomic_op *op), TP_ARGS(op));
