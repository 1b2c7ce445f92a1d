# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: record, and beside it record --full, which must give the same answer

watch_begin() {
	start_command full record --full -o full.dat
	start_command watcher record -o recording.dat
}

watch_end() { stop_command watcher full; }
