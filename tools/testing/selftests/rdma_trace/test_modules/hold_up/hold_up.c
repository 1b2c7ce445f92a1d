// SPDX-License-Identifier: GPL-2.0
/* Delays the tasks of one name as they enter one function, to widen a race of the kernel's own. */

#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>

static char *symbol, *comm = "";
static unsigned int ms;
module_param(symbol, charp, 0);
module_param(comm, charp, 0);
module_param(ms, uint, 0);

static int entered(struct kprobe *probe, struct pt_regs *regs)
{
	if (!strcmp(current->comm, comm))
		mdelay(ms);
	return 0;
}

static struct kprobe probe = { .pre_handler = entered };

static int __init hold_up_init(void)
{
	probe.symbol_name = symbol;
	return register_kprobe(&probe);
}
module_init(hold_up_init);

static void __exit hold_up_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(hold_up_exit);

MODULE_DESCRIPTION("Delays a function of the kernel, for the tests of rdma_trace");
MODULE_LICENSE("GPL");
