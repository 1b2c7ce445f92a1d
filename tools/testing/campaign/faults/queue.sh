# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the workload reads the variables
# description: behind slow storage, the client has one slot all along, or the server is left one thread
# variants: slots threads
# needs: queues
# causes: slots=client_queues threads=too_few_threads threads=no_free_thread slow_server slow_file_system
# at: slots=near far

DISK_MS=400
[[ $FAULT_VARIANT != slots ]] || SLOTS=1

fault_begin() { [[ $FAULT_VARIANT != threads ]] || peer_threads 1; }
fault_end() { [[ $FAULT_VARIANT != threads ]] || peer_threads 4; }
