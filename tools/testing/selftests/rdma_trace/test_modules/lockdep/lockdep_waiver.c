// SPDX-License-Identifier: GPL-2.0
/*
 * lockdep switches itself off at its first report, so one about the kernel's own locks would hide
 * any about ours. This hides two functions from it, for good: the module cannot be unloaded.
 *
 * RDS checks an address by making and destroying a connection identifier, which takes its
 * handler_mutex. It does so under rds_trans_sem and, as it accepts a connection, under the
 * handler_mutex of two others. lockdep reports both, whether or not RDS is traced.
 *
 * The NVMe target destroys its listener under nvmet_config_sem, which a command that came early
 * takes under the handler_mutex of its own connection. lockdep has one class for all of those.
 */

#include <linux/module.h>

#include "nvmet.h"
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

static const struct nvmet_fabrics_ops **nvmet_transports;
static struct nvmet_fabrics_ops waived_ops;
static typeof(waived_ops.remove_port) remove_port;

static void unseen_remove_port(struct nvmet_port *port)
{
	lockdep_off();
	remove_port(port);
	lockdep_on();
}

static void *find_symbol_in(const struct module *mod, const char *name)
{
	const struct mod_kallsyms *symbols = &mod->core_kallsyms;

	for (unsigned int i = 0; i < symbols->num_symtab; i++)
		if (!strcmp(symbols->strtab + symbols->symtab[i].st_name, name))
			return (void *)symbols->symtab[i].st_value;
	return NULL;
}

static void waive_rds(struct rds_transport *transport)
{
	if (!transport)
		return;
	laddr_check = transport->laddr_check;
	transport->laddr_check = unseen_laddr_check;
}

/* The driver's own table is read-only, so a copy takes its place. */
static void waive_nvmet(void)
{
	if (!nvmet_transports)
		return;
	waived_ops = *nvmet_transports[NVMF_TRTYPE_RDMA];
	remove_port = waived_ops.remove_port;
	waived_ops.remove_port = unseen_remove_port;
	nvmet_transports[NVMF_TRTYPE_RDMA] = &waived_ops;
}

static int waive(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *mod = data;

	if (state == MODULE_STATE_COMING && !strcmp(mod->name, "rds_rdma"))
		waive_rds(find_symbol_in(mod, "rds_ib_transport"));
	else if (state == MODULE_STATE_COMING && !strcmp(mod->name, "nvmet"))
		nvmet_transports = find_symbol_in(mod, "nvmet_transports");
	else if (state == MODULE_STATE_LIVE && !strcmp(mod->name, "nvmet_rdma"))
		waive_nvmet();
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = waive };

static int __init waiver_init(void)
{
	return register_module_notifier(&notifier);
}
module_init(waiver_init);

MODULE_DESCRIPTION("Keeps lockdep on past the kernel's own faults, for the tests of rdma_trace");
MODULE_LICENSE("GPL");
