// SPDX-License-Identifier: GPL-2.0
/*
 * lockdep switches itself off at its first report, so one about the kernel's own locks would hide
 * any about ours. This takes one such lock out of its order checks.
 *
 * RDS checks an address, and so takes the connection manager's handler_mutex, under rds_trans_sem.
 * It takes that semaphore under handler_mutex as it accepts a connection. Any host that both
 * connects and accepts gets the report, traced or not.
 */

#include <linux/module.h>
#include <linux/rwsem.h>

/* The semaphore is static. */
static void *find_symbol_in(const struct module *mod, const char *name)
{
	const struct mod_kallsyms *symbols = &mod->core_kallsyms;

	for (unsigned int i = 0; i < symbols->num_symtab; i++)
		if (!strcmp(symbols->strtab + symbols->symtab[i].st_name, name))
			return (void *)symbols->symtab[i].st_value;
	return NULL;
}

static int waive(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *mod = data;
	struct rw_semaphore *rds_trans_sem;

	if (state != MODULE_STATE_COMING || strcmp(mod->name, "rds"))
		return NOTIFY_DONE;
	rds_trans_sem = find_symbol_in(mod, "rds_trans_sem");
	if (rds_trans_sem)
		lockdep_set_novalidate_class(rds_trans_sem);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = waive };

static int __init waiver_init(void)
{
	return register_module_notifier(&notifier);
}
module_init(waiver_init);

static void __exit waiver_exit(void)
{
	unregister_module_notifier(&notifier);
}
module_exit(waiver_exit);

MODULE_DESCRIPTION("Keeps lockdep on past a report about RDS, for the tests of rdma_trace");
MODULE_LICENSE("GPL");
