# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the wire loses this share of the packets
# variants: 2% 10% 40%
# causes: packet_loss brief_loss packets_dropped shared_path
# at: wire

fault_setup() { shape both; }
fault_begin() { shape both loss "$FAULT_VARIANT"; }
fault_end() { shape both; }
