// SPDX-License-Identifier: GPL-2.0
/*
 * Registers fprobes for function.rs.
 */

#include <linux/align.h>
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

/*
 * The kernel gives a return to whichever fprobe is by then at the address of the one that saw the
 * call, and does not check that this has an exit handler. So those that have one are never at an
 * address where one without can be: they are a word past the start of an aligned allocation.
 */
#define RDMA_TRACE_FPROBE_ALIGN (2 * sizeof(long))

static struct rdma_trace_fprobe *rdma_trace_fprobe_alloc(bool leaves)
{
	size_t offset = leaves ? sizeof(long) : 0;
	/* kmalloc() aligns to the largest power of two that divides the size. */
	size_t size = ALIGN(offset + sizeof(struct rdma_trace_fprobe), RDMA_TRACE_FPROBE_ALIGN);
	void *room = kzalloc(size, GFP_KERNEL);

	return room ? room + offset : NULL;
}

static void rdma_trace_fprobe_free(struct rdma_trace_fprobe *probe)
{
	kfree(PTR_ALIGN_DOWN((void *)probe, RDMA_TRACE_FPROBE_ALIGN));
}

struct rdma_trace_fprobe *rdma_trace_fprobe_register(const char *symbol, fprobe_entry_cb thunk,
						     struct rdma_trace_handlers *handlers,
						     size_t frame_size)
{
	struct rdma_trace_fprobe *probe = rdma_trace_fprobe_alloc(handlers->leave);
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
		rdma_trace_fprobe_free(probe);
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
	rdma_trace_fprobe_free(probe);
	return missed;
}

#ifdef CONFIG_RDMA_TRACE_KUNIT_TEST
/* The test in function.rs needs a function that calls back, and may sleep. */
RDMA_TRACE_FUNCTION(for_each_kernel_tracepoint, void,
		    TP_PROTO(typeof(void (*)(struct tracepoint *, void *)) visit, void *data),
		    TP_ARGS(visit, data));
#endif
