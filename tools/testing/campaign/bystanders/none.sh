# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the workload is alone

bystander_begin() { :; }
