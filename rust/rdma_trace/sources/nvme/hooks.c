// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints of nvme_core, and the function of nvme_rdma, that driver.rs hooks.
 */

#include <rdma/ib_verbs.h>
#include "trace.h"

#include <rdma_trace/function.h>

RDMA_TRACE_TRACEPOINT(nvme_setup_cmd, TP_PROTO(struct request *req, struct nvme_command *cmd),
		      TP_ARGS(req, cmd));
RDMA_TRACE_TRACEPOINT(nvme_complete_rq, TP_PROTO(struct request *req), TP_ARGS(req));

/* It is static, and the completion handler of each command's Send. */
RDMA_TRACE_FUNCTION_LIKE(nvme_rdma_send_done, (*((struct ib_cqe *)NULL)->done), void,
			 TP_PROTO(struct ib_cq *cq, struct ib_wc *wc), TP_ARGS(cq, wc));
