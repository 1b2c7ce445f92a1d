// SPDX-License-Identifier: GPL-2.0
// libs: -libverbs
/*
 * For each line "DEVICE QPN" of input, has a post refused while its own objects bear that name and
 * number. The tracer then reports the failure as that queue pair's.
 */
#include "uverbs.h"

int main(void)
{
	struct ibv_send_wr *bad, wr;
	struct ibv_sge sge;
	struct ibv_qp *qp;
	struct device d;

	open_device(&d);
	qp = new_qp(&d, IBV_QPT_RC, new_cq(&d, 1), 1);
	sge = buffer(&d, 1);
	wr = request(&d, IBV_WR_RDMA_WRITE, 0, &sge);
	while (scanf("%31s %u", d.context->device->name, &qp->qp_num) == 2)
		CHECK(ibv_post_send(qp, &wr, &bad));
	return 0;
}
