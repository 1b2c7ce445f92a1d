# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the peer is stopped, and continued
# causes: process_stopped daemon_silent namespace_removed namespace_unavailable no_receive receiver_not_reading server_not_answering
# at: far

fault_begin() { peer_stop; }
fault_end() { peer_continue; }
