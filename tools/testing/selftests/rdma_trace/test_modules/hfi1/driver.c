// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the functions of hfi1.ko, and keeps it loaded.
 */

#include <linux/kprobes.h>
#include <linux/module.h>
#include <asm/ibt.h>

#include "standin.h"

struct driver hfi1;

static struct module *owner;

#define PROBE(name) { .symbol_name = #name, .flags = KPROBE_FLAG_DISABLED },
/* A probe is placed after the function's ENDBR instruction, if the kernel has those. */
#define RESOLVE(name) hfi1.name = (void *)((probe++)->addr - ENDBR_INSN_SIZE);

static struct kprobe probes[] = { DRIVER_FUNCTIONS(PROBE) };

static int resolve(void)
{
	struct kprobe *all[ARRAY_SIZE(probes)], *probe = probes;
	int err;

	for (int i = 0; i < ARRAY_SIZE(probes); i++)
		all[i] = &probes[i];
	err = register_kprobes(all, ARRAY_SIZE(all));
	if (err)
		return err;
	DRIVER_FUNCTIONS(RESOLVE)
	unregister_kprobes(all, ARRAY_SIZE(all));
	return 0;
}

int driver_get(void)
{
	struct device_driver *driver = driver_find(DRIVER_NAME, &pci_bus_type);
	int err;

	if (cpu_feature_enabled(X86_FEATURE_IBT)) {
		pr_err("IBT forbids calling the driver through pointers: boot with ibt=off\n");
		return -EOPNOTSUPP;
	}
	if (!driver || !try_module_get(driver->owner)) {
		pr_err("hfi1 is not loaded: load it first\n");
		return -ENODEV;
	}
	owner = driver->owner;
	err = resolve();
	if (err)
		module_put(owner);
	return err;
}

void driver_put(void)
{
	module_put(owner);
}
