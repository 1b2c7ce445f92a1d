// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints and the function of nvmet that driver.rs hooks.
 */

#include "trace.h"

#include <rdma_trace/function.h>

RDMA_TRACE_TRACEPOINT(nvmet_req_init, TP_PROTO(struct nvmet_req *req, struct nvme_command *cmd),
		      TP_ARGS(req, cmd));
RDMA_TRACE_TRACEPOINT(nvmet_req_complete, TP_PROTO(struct nvmet_req *req), TP_ARGS(req));
RDMA_TRACE_FUNCTION(nvmet_req_uninit, void, TP_PROTO(struct nvmet_req *req), TP_ARGS(req));
