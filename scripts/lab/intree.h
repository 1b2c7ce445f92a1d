/* SPDX-License-Identifier: GPL-2.0 */
/* Marks a module that the lab builds from the source of the kernel as a part of that. */
#include <linux/module.h>

MODULE_INFO(intree, "Y");
