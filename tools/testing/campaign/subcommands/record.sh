# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the runner reads the variables
# description: record, and report when the run is judged; "program" is record -- PROGRAM
# variants: early program late

if [[ $SUBCOMMAND_VARIANT == program ]]; then
	WRAPPER=(rdma-trace record -o recording.dat --)
	watch_begin() { :; }
	# The recording is completed at once, even if the program cannot end.
	watch_end() { has_ended "$WORKER" || { kill "$WORKER" && within 10000 has_text output 'rdma-trace: wrote'; }; }
else
	watch_begin() { start_command watcher record -o recording.dat; }
fi
