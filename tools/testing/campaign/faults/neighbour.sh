# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# description: the near end's link carries this much, and a program that nobody traces fills it
# variants: 4mbit 8mbit
# needs: disk
# causes: noisy_neighbour slow_wire slow_wire_or_server shared_path
# at: near wire

NEIGHBOUR=(ib_write_bw --CPU-freq --gid-index 1 --port 18700 --size 65536 --qp 2 --tx-depth 5 --qp-timeout 20 --noPeak
	--iters $((5 + LENGTH_MS * ${FAULT_VARIANT%mbit} / 1000)))

neighbour_listens() { [[ -n $(far ss -Hltn 'sport = :18700') ]]; }

fault_setup() {
	shape near rate "$FAULT_VARIANT"
	spawn "${ENTER_FAR[@]}" "${NEIGHBOUR[@]}" --ib-dev wire1 >/dev/null
	within 10000 neighbour_listens
}

fault_begin() { spawn "${NEIGHBOUR[@]}" --ib-dev wire0 "$WIRE4_B" >/dev/null; }
