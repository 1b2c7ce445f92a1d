# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the workload is asked to end, as by a scheduler, timeout or a user at its terminal
# variants: TERM HUP
# at: nowhere

fault_begin() { kill "-$FAULT_VARIANT" -- "-$WORKER"; }
