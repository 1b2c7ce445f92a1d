# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the runner reads the variables
# description: eight threads on two queue pairs and one CQ (progs/campaign_threads.c)
# variants: write send one_id chain full
# offers: two_guests
# counted-as: user_qp

workload_setup() {
	far_wire
	start_peer campaign_threads serve "$WIRE4_B"
	PROGRAM=(campaign_threads "$WIRE4_A" "$WIRE4_B" "$TRAFFIC_MS" "$WORKLOAD_VARIANT")
}
