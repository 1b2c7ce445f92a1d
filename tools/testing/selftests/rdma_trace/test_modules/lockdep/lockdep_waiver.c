// SPDX-License-Identifier: GPL-2.0
/*
 * lockdep switches itself off at its first report, so one about the kernel's own locks would hide
 * any about ours. This hides one function from it, for good: the module cannot be unloaded.
 *
 * RDS checks an address by making and destroying a connection identifier, which takes its
 * handler_mutex. It does so under rds_trans_sem and, as it accepts a connection, under the
 * handler_mutex of two others. lockdep reports both, whether or not RDS is traced.
 */

#include <linux/module.h>

#include "rds.h"

static typeof_member(struct rds_transport, laddr_check) laddr_check;

static int unseen_laddr_check(struct net *net, const struct in6_addr *addr, __u32 scope_id)
{
	int ret;

	lockdep_off();
	ret = laddr_check(net, addr, scope_id);
	lockdep_on();
	return ret;
}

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
	struct rds_transport *transport;

	if (state != MODULE_STATE_COMING || strcmp(mod->name, "rds_rdma"))
		return NOTIFY_DONE;
	transport = find_symbol_in(mod, "rds_ib_transport");
	if (transport) {
		laddr_check = transport->laddr_check;
		transport->laddr_check = unseen_laddr_check;
	}
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = waive };

static int __init waiver_init(void)
{
	return register_module_notifier(&notifier);
}
module_init(waiver_init);

MODULE_DESCRIPTION("Keeps lockdep on past a report about RDS, for the tests of rdma_trace");
MODULE_LICENSE("GPL");
