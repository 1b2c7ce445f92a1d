// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints of sunrpc and rpcrdma that driver.rs hooks.
 */

#include <linux/nfs_fs.h>
#include <linux/sunrpc/svc_rdma.h>
#include "xprt_rdma.h"

#include <trace/events/rpcrdma.h>
/* Both headers define it, each for itself. */
#undef DEFINE_ACCEPT_EVENT
#include <trace/events/sunrpc.h>
#include <rdma_trace/tracepoint.h>

RDMA_TRACE_TRACEPOINT(rpc_task_begin, TP_PROTO(const struct rpc_task *task, const void *action),
		      TP_ARGS(task, action));
RDMA_TRACE_TRACEPOINT(rpc_request, TP_PROTO(const struct rpc_task *task), TP_ARGS(task));
RDMA_TRACE_TRACEPOINT(xprtrdma_post_send, TP_PROTO(const struct rpcrdma_req *req), TP_ARGS(req));
RDMA_TRACE_TRACEPOINT(xprtrdma_wc_send,
		      TP_PROTO(const struct ib_wc *wc, const struct rpc_rdma_cid *cid),
		      TP_ARGS(wc, cid));
RDMA_TRACE_TRACEPOINT(rpc_task_end, TP_PROTO(const struct rpc_task *task, const void *action),
		      TP_ARGS(task, action));
