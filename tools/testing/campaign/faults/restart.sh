# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the server ends, and is started again
# needs: restart
# causes: server_restarted program_killed closed_by_peer nothing_listens rejected no_socket
# at: far

fault_begin() { peer_kill; }
fault_end() { peer_restart; }
