// SPDX-License-Identifier: GPL-2.0
/*
 * Registers fprobes for function.rs.
 */

#include <linux/err.h>
#include <linux/slab.h>
#include <rdma_trace/function.h>

static notrace void rdma_trace_leave(struct fprobe *fprobe, unsigned long ip, unsigned long ret_ip,
				     struct ftrace_regs *regs, void *frame)
{
	struct rdma_trace_handlers *handlers =
		container_of(fprobe, struct rdma_trace_fprobe, fprobe)->handlers;

	handlers->leave(handlers, frame, ftrace_regs_get_return_value(regs));
}

struct rdma_trace_fprobe *rdma_trace_fprobe_register(const char *symbol, fprobe_entry_cb thunk,
						     struct rdma_trace_handlers *handlers,
						     size_t frame_size)
{
	struct rdma_trace_fprobe *probe = kzalloc_obj(*probe);
	int error;

	if (!probe)
		return ERR_PTR(-ENOMEM);

	probe->handlers = handlers;
	probe->fprobe.entry_handler = thunk;
	if (handlers->leave) {
		probe->fprobe.exit_handler = rdma_trace_leave;
		probe->fprobe.entry_data_size = frame_size;
	}

	error = register_fprobe_syms(&probe->fprobe, &symbol, 1);
	if (error) {
		kfree(probe);
		return ERR_PTR(error);
	}
	return probe;
}

unsigned long rdma_trace_fprobe_missed(const struct rdma_trace_fprobe *probe)
{
	return READ_ONCE(probe->fprobe.nmissed);
}

/* Waits for the handlers that are running, frees @probe, and returns how many hits it missed. */
unsigned long rdma_trace_fprobe_unregister(struct rdma_trace_fprobe *probe)
{
	unsigned long missed;

	unregister_fprobe(&probe->fprobe);
	missed = rdma_trace_fprobe_missed(probe);
	kfree(probe);
	return missed;
}
