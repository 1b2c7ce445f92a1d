// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints of rpcrdma and sunrpc that driver.rs hooks.
 */

#include <linux/sunrpc/svc_rdma.h>
#include "xprt_rdma.h"

#include <trace/events/rpcrdma.h>
/* Both headers define it, each for itself. */
#undef DEFINE_ACCEPT_EVENT
#include <trace/events/sunrpc.h>
#include <rdma_trace/tracepoint.h>

RDMA_TRACE_TRACEPOINT(xprtrdma_createmrs,
		      TP_PROTO(const struct rpcrdma_xprt *r_xprt, unsigned int count),
		      TP_ARGS(r_xprt, count));
RDMA_TRACE_TRACEPOINT(xprtrdma_nomrs_err,
		      TP_PROTO(const struct rpcrdma_xprt *r_xprt, const struct rpcrdma_req *req),
		      TP_ARGS(r_xprt, req));
RDMA_TRACE_TRACEPOINT(xprtrdma_mr_unmap, TP_PROTO(const struct rpcrdma_mr *mr), TP_ARGS(mr));

RDMA_TRACE_TRACEPOINT(xprtrdma_connect,
		      TP_PROTO(const struct rpcrdma_xprt *r_xprt, int rc), TP_ARGS(r_xprt, rc));
RDMA_TRACE_TRACEPOINT(xprtrdma_disconnect,
		      TP_PROTO(const struct rpcrdma_xprt *r_xprt, int rc), TP_ARGS(r_xprt, rc));
RDMA_TRACE_TRACEPOINT(xprtrdma_op_inject_dsc,
		      TP_PROTO(const struct rpcrdma_xprt *r_xprt), TP_ARGS(r_xprt));
RDMA_TRACE_TRACEPOINT(xprtrdma_device_removal, TP_PROTO(const struct rdma_cm_id *id), TP_ARGS(id));

RDMA_TRACE_TRACEPOINT(xprtrdma_post_send_err,
		      TP_PROTO(const struct rpcrdma_xprt *r_xprt, const struct rpcrdma_req *req,
			       int rc),
		      TP_ARGS(r_xprt, req, rc));
RDMA_TRACE_TRACEPOINT(xprtrdma_post_linv_err,
		      TP_PROTO(const struct rpcrdma_req *req, int status), TP_ARGS(req, status));

#define COMPLETION(name)								\
	RDMA_TRACE_TRACEPOINT(name,							\
			      TP_PROTO(const struct ib_wc *wc, const struct rpc_rdma_cid *cid),	\
			      TP_ARGS(wc, cid))

COMPLETION(xprtrdma_wc_send);
COMPLETION(xprtrdma_wc_receive);
COMPLETION(xprtrdma_wc_fastreg);
COMPLETION(xprtrdma_wc_li);
COMPLETION(xprtrdma_wc_li_wake);
COMPLETION(xprtrdma_wc_li_done);

RDMA_TRACE_TRACEPOINT(xprt_disconnect_auto, TP_PROTO(const struct rpc_xprt *xprt), TP_ARGS(xprt));
RDMA_TRACE_TRACEPOINT(xprt_destroy, TP_PROTO(const struct rpc_xprt *xprt), TP_ARGS(xprt));
