# SPDX-License-Identifier: GPL-2.0

obj-m += hold_up/hold_up.o
