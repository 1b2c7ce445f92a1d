# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the runner reads the variables
# description: messages over libfabric's verbs provider (progs/campaign_fabric.c)
# variants: stream echo inject
# offers: two_guests
# counted-as: user_qp

workload_setup() {
	far_wire
	export FI_PROVIDER=verbs
	start_peer env FI_PROVIDER=verbs FI_VERBS_IFACE=w1 campaign_fabric serve "$WIRE4_B"
	PROGRAM=(campaign_fabric "$WIRE4_B" "$TRAFFIC_MS" "$WORKLOAD_VARIANT")
}
