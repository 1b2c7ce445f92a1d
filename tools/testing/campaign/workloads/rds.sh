# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the runner reads the variables
# description: RDS's RDMA operations, one or several at a time
# variants: write read deep
# offers: restart
# counted-as: rds

workload_setup() {
	# RDS works only in the first network namespace.
	rds_network wire
	set_mtu
	pace_by_wire
	start_peer rds_peer serve "$RDS_B"
	# Both ends connect at once, which can take seconds that the program does not account for.
	((AT_MS == 0)) || rds_client "$RDS_A" "$RDS_B" -w 1 >/dev/null
	PROGRAM=(rds_peer "$RDS_A" "$RDS_B")
	case $WORKLOAD_VARIANT in
	write) PROGRAM+=(-w "$ROUND_TRIPS") ;;
	read) PROGRAM+=(-r "$ROUND_TRIPS") ;;
	deep) PROGRAM+=(-w $((3 * ROUND_TRIPS)) -d 4) ;;
	esac
	READY=status=
}

peer_restart() { start_peer rds_peer serve "$RDS_B"; }
