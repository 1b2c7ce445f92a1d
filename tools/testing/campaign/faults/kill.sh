# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the peer is killed
# causes: program_killed peer_gone peer_closed_first closed_by_peer nothing_listens rejected no_socket
# at: far

fault_begin() { peer_kill; }
