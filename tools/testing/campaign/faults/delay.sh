# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the wire delays packets by this much each way
# variants: 30ms 200ms 800ms
# causes: slow_wire slow_link shared_path
# at: wire

fault_setup() { shape both; }
fault_begin() { shape both delay "$FAULT_VARIANT"; }
fault_end() { shape both; }
