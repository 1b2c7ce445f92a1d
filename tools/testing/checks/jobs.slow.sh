#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Drawn jobs on four hosts, with one slow rank or link or with none, on Debian's 7.3 and 6.12 or on those that KERNELS=
# lists. Each kernel has JOBS jobs of five runs, which are drawn from SEED.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

tools/testing/jobs/build || exit
seed=${SEED:-1} runs=()
for series in ${KERNELS:-7.3 6.12}; do
	folder=share/jobs/$series-$seed
	rm -rf "$(scripts/lab/run --where)/${folder:?}"
	tools/testing/jobs/draw "$seed" "${JOBS:-11}" | install -D -m 644 /dev/stdin "$(scripts/lab/run --where)/$folder/plan"
	STOCK=$series TIMEOUT=3600 scripts/lab/vm tools/testing/jobs/guest.sh "/lab/$folder/plan"
	runs+=("/lab/out/$folder/*/") seed=$((seed + 1))
done
scripts/lab/run bash -c "tools/testing/jobs/judge ${runs[*]}"
