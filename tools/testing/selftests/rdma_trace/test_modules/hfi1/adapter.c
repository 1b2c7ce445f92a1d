// SPDX-License-Identifier: GPL-2.0
/*
 * The adapters standin0 and standin1, and the files in debugfs's hfi1_standin.
 */

#include <linux/debugfs.h>
#include <linux/dma-direct.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "standin.h"

/* What hfi1_kern_exp_rcv_init() gives each of the kernel's contexts. */
#define KERNEL_JKEY 32

/* Added to physical addresses for the adapter, so that a test can tell the two kinds apart. */
#define DMA_OFFSET BIT_ULL(44)

struct adapter *adapters[ADAPTERS];

static struct dentry *directory;

static void adapter_release(struct device *dev)
{
	vfree(container_of(dev, struct adapter, pci.dev));
}

static int pci_init(struct pci_dev *pci, int unit)
{
	struct bus_dma_region *map;

	device_initialize(&pci->dev);
	pci->dev.release = adapter_release;
	pci->dma_mask = DMA_BIT_MASK(64);
	pci->dev.dma_mask = &pci->dma_mask;

	/* An empty region ends the map. The driver core frees it. */
	map = kzalloc_objs(*map, 2);
	if (!map)
		return -ENOMEM;
	map->dma_start = DMA_OFFSET;
	map->size = DMA_OFFSET;
	pci->dev.dma_range_map = map;

	return dev_set_name(&pci->dev, "standin%d", unit);
}

static int adapter_create(int unit)
{
	struct adapter *adapter = vzalloc(sizeof(*adapter));
	struct hfi1_devdata *dd;

	if (!adapter)
		return -ENOMEM;
	adapters[unit] = adapter;

	dd = &adapter->dd;
	dd->unit = unit;
	dd->flags = HFI1_PRESENT;
	dd->pcidev = &adapter->pci;
	dd->pport = &adapter->port;
	dd->num_pports = 1;
	dd->kregbase1 = (u8 __force __iomem *)adapter->registers;
	dd->base2_start = sizeof(adapter->registers);
	dd->rcvarray_wc = (void __force __iomem *)adapter->rcv_array;
	dd->rcv_entries.group_size = RCV_INCREMENT;
	dd->events = adapter->events;
	dd->first_dyn_alloc_ctxt = USER_CONTEXT;
	dd->num_rcv_contexts = USER_CONTEXT + 1;
	adapter->port.dd = dd;

	for (int i = 0; i < KERNEL_CONTEXTS; i++) {
		adapter->contexts[i].dd = dd;
		adapter->contexts[i].ctxt = i;
		adapter->contexts[i].jkey = KERNEL_JKEY;
	}
	qps_init(adapter);
	return pci_init(&adapter->pci, unit);
}

static void standin_exit(void)
{
	debugfs_remove(directory);
	for (int unit = 0; unit < ADAPTERS && adapters[unit]; unit++) {
		qps_free(adapters[unit]);
		put_device(&adapters[unit]->pci.dev);
	}
	driver_put();
}
module_exit(standin_exit);

static int __init standin_init(void)
{
	int err = driver_get();

	if (err)
		return err;
	for (int unit = 0; unit < ADAPTERS; unit++) {
		err = adapter_create(unit);
		if (err) {
			standin_exit();
			return err;
		}
	}
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("control", 0200, directory, NULL, &control_fops);
	debugfs_create_file("context", 0600, directory, NULL, &context_fops);
	return 0;
}
module_init(standin_init);

MODULE_DESCRIPTION("Stands in for Omni-Path adapters, for the tests of rdma_trace");
MODULE_LICENSE("GPL");
