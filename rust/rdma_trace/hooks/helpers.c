// SPDX-License-Identifier: GPL-2.0
/*
 * Macros and inline functions of the kernel that the hook layer needs, as functions for Rust.
 */

#include <linux/module.h>
#include <linux/spinlock.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>
#include <rdma_trace/helpers.h>

void rdma_trace_lock_init(raw_spinlock_t *lock)
{
	raw_spin_lock_init(lock);
}

unsigned long rdma_trace_lock(raw_spinlock_t *lock)
{
	unsigned long flags;

	raw_spin_lock_irqsave(lock, flags);
	return flags;
}

void rdma_trace_unlock(raw_spinlock_t *lock, unsigned long flags)
{
	raw_spin_unlock_irqrestore(lock, flags);
}

struct tracepoint *rdma_trace_module_tracepoint(const struct module *mod, unsigned int index)
{
	return tracepoint_ptr_deref(&mod->tracepoints_ptrs[index]);
}

void rdma_trace_synchronize_probes(void)
{
	tracepoint_synchronize_unregister();
}

static void rdma_trace_work_fn(struct work_struct *work)
{
	rdma_trace_reconcile();
}

static DECLARE_WORK(rdma_trace_work, rdma_trace_work_fn);

void rdma_trace_queue_reconcile(void)
{
	queue_work(system_dfl_wq, &rdma_trace_work);
}

void rdma_trace_disable_reconcile(void)
{
	disable_work_sync(&rdma_trace_work);
}
