# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the runner reads the variables
# description: perftest; the latency tests give the time of each round trip, ib_write_bw only errors
# variants: send_lat read_lat read_lat_cm write_bw
# offers: two_guests
# counted-as: user_qp

PEER_READY='Waiting for client'

workload_setup() {
	local options=(--CPU-freq --size 2048)
	far_wire
	pace_by_wire
	ITERATIONS=$ROUND_TRIPS
	case $WORKLOAD_VARIANT in
	write_bw)
		ITERATIONS=$((4 * ROUND_TRIPS))
		options+=(--tx-depth 4 --cq-mod 2 --noPeak)
		;;
	*) options+=(--events --report-cycles --report-unsorted) ;;
	esac
	if [[ $WORKLOAD_VARIANT == *_cm ]]; then
		options+=(--rdma_cm)
	else
		options+=(--gid-index 1)
	fi
	PROGRAM=(stdbuf -oL "ib_${WORKLOAD_VARIANT%_cm}" "${options[@]}" --iters "$ITERATIONS")
	start_peer "${PROGRAM[@]}" --ib-dev wire1
	within 10000 perftest_listens
	PROGRAM+=(--ib-dev wire0 "$WIRE4_B")
	READY='remote address'
}

perftest_listens() { [[ $(far ss -Hltn)$(far rdma resource show cm_id) == *LISTEN* ]]; }

# It prints nothing until it ends.
workload_progressed() {
	local before=${PACKETS:-}
	PACKETS=$(</sys/class/net/w0/statistics/rx_packets)
	[[ $PACKETS != "$before" ]]
}

# ib_send_lat prints half of each round trip. Over RDMA CM, perftest's own messages are sends too.
workload_conclude() {
	local factor=1 longest
	[[ $WORKLOAD_VARIANT != send_lat ]] || factor=2
	longest=$(awk -v factor="$factor" '/^cpu MHz/ { mhz = $NF }
		/^[0-9.]+ [0-9]+, / && $3 > most { most = $3 + 0 }
		END { printf "%.0f", most * factor * 1000 / mhz }' /proc/cpuinfo output)
	((longest == 0)) || journal waited "ns=$longest"
	((STATUS != 0)) || journal completed "count=$ITERATIONS"
}

workload_counts_all() { [[ $WORKLOAD_VARIANT != *_cm ]]; }
