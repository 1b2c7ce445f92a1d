// SPDX-License-Identifier: GPL-2.0

//! What the kernel hands over: event formats, pages, debugfs files and netlink replies.

#![no_main]

use rdma_trace_analysis::subsystems::nfs::sampler as sunrpc;
use rdma_trace_host::{module, netlink};
use trace_dat::{Format, Layout};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(format) = Format::parse("system", &text) {
        for field in &format.fields {
            let _ = (
                field.value(bytes),
                field.symbol(bytes),
                field.flags(bytes).count(),
            );
        }
    }
    if let Ok(layout) = Layout::parse(&text) {
        let page: Vec<_> = bytes.iter().rev().copied().collect();
        layout.records(&page, 0).count();
    }
    trace_dat::lost_in_stats(&text);
    let _ = (module::parse_hooks(&text), module::parse_losses(&text));
    let _ = (sunrpc::parse_task(&text), sunrpc::parse_transport(&text));
    netlink::parse("device", &[bytes.into()], &[bytes.into()]);
});
