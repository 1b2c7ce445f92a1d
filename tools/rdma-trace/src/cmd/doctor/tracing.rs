// SPDX-License-Identifier: GPL-2.0

//! Whether this host can be traced.

use super::checks::{Checks, Status};
use crate::live::tracefs::{self, Instance};
use crate::live::Tracing;
use crate::options::{Limits, Live};
use crate::sys;
use crate::watch::Watch;
use anyhow::Result;
use rdma_trace_analysis::subsystems::{self, nfs::sampler as sunrpc};
use rdma_trace_analysis::{units::count, Grain, Mode};
use rdma_trace_host::module::{self, Hook};
use rdma_trace_host::{devices, is_loaded, netlink};
use rdma_trace_verbs::Registration;

impl Checks {
    pub fn tracing(&mut self) -> Option<()> {
        let root = self.require("tracefs", tracefs::root())?;
        let (swept, _) = tracefs::sweep(root);
        let instance = self.require("tracefs", Instance::new(root))?;
        let removed = format!(
            "; removed {} left by a killed run",
            count(swept as u64, "instance")
        );
        self.ok(
            "tracefs",
            format!(
                "{}{}",
                root.display(),
                if swept > 0 { &removed } else { "" }
            ),
        );
        match Registration::available() {
            Ok(_) => self.ok(
                "user events",
                "ftrace and perf can trace libibverbs programs too",
            ),
            Err(error) => self.add(
                Status::Note,
                "user events",
                format!(
                    "rdma-trace can trace libibverbs programs, but ftrace and perf cannot: {error}"
                ),
                "for those two, use a kernel with CONFIG_USER_EVENTS",
            ),
        }
        if is_loaded(module::NAME) {
            let release = sys::kernel("osrelease");
            self.ok("module", format!("{} is loaded in {release}", module::NAME));
            self.sources(&instance);
        } else {
            self.add(
                Status::Note,
                "module",
                "not loaded, so the kernel's own events and kprobes are used",
                "none is needed. To see more, run \"modprobe rdma_trace\", which taints the kernel \
                 unless it was built in its tree. On Linux 7.2 and later, \"make install\" builds it",
            );
        }
        drop(instance);
        self.providers()
    }

    /// What would watch each subsystem, by a session that ends at once.
    fn providers(&mut self) -> Option<()> {
        let live = Live {
            duration: Some(1),
            buffer_size: Some(64 << 10),
            no_module: false,
            job: None,
            is_light: false,
        };
        let limits = Limits {
            mode: Mode::Health,
            ..Limits::DEFAULT
        };
        let report = Tracing::of(&Vec::from_iter(subsystems::sources()), Grain::Brief, &live)
            .and_then(|session| {
                let mut watch = Watch::running(Some(session), None, &live, limits)?;
                while watch.advance()? {}
                Ok(watch.report())
            });
        for watched in self.require("events", report)?.coverage.subsystems {
            let (check, mut detail) = (format!("{} events", watched.subsystem), watched.describe());
            if watched.unseen.is_empty() {
                self.ok(&check, detail);
            } else {
                detail += &format!(" ({})", Vec::from_iter(watched.reasons).join("; "));
                self.add(Status::Note, &check, detail, "");
            }
        }
        Some(())
    }

    fn sources(&mut self, instance: &Instance) {
        let Ok(before) = module::hooks() else {
            let detail = "without it, hooks, losses and outstanding RPCs cannot be seen";
            return self.add(
                Status::Fail,
                "debugfs",
                detail,
                "mount -t debugfs debugfs /sys/kernel/debug",
            );
        };
        let _ = instance.write("tracing_on", "0");
        for hooks in before.chunk_by(|a, b| a.source == b.source) {
            let source = &hooks[0].source;
            let switch = format!("events/{}{source}/enable", module::PREFIX);
            let enabled = instance.write(&switch, "1");
            let mut tried = module::hooks().unwrap_or_default();
            tried.retain(|hook| hook.source == *source);
            let in_use = hooks.iter().any(|hook| hook.state == "attached");
            self.source(source, &tried, in_use, enabled);
        }
        let losses = module::losses().unwrap_or_default();
        let losses = losses.iter().filter(|(_, &count)| count > 0);
        let losses: Vec<_> = losses
            .map(|(name, count)| format!("{name} {count}"))
            .collect();
        match losses.join(", ").as_str() {
            "" => self.ok(
                "losses",
                "nothing was missed or evicted since the module was loaded",
            ),
            some => self.add(
                Status::Note,
                "losses",
                format!("since the module was loaded: {some}"),
                "for evictions, load it with larger tables: modinfo -p rdma_trace",
            ),
        }
    }

    fn source(&mut self, source: &str, hooks: &[Hook], in_use: bool, enabled: Result<()>) {
        let with = |state: &'static str| hooks.iter().filter(move |hook| hook.state == state);
        let attached = count(with("attached").count() as u64, "hook");
        if let Some(hook) = with("absent").next() {
            let fix = "build the module against the full source of a kernel that has the driver";
            self.add(
                Status::Note,
                source,
                format!("not built: {}", hook.reason),
                fix,
            );
        } else if let Some(hook) = with("failed").next() {
            let detail = format!("cannot hook {}: {}", hook.name, hook.reason);
            let fix = "see dmesg, and rebuild the module against the running kernel";
            self.add(Status::Fail, source, detail, fix);
        } else if self.require(source, enabled).is_none() {
        } else if let Some(hook) = with("waiting").next() {
            let fix = "nothing, unless you use that driver: it attaches once the driver is loaded";
            self.add(
                Status::Note,
                source,
                format!("{attached} attached; {}", hook.reason),
                fix,
            );
        } else {
            let state = if in_use {
                "attached now, for another tracer"
            } else {
                "attached when tried"
            };
            self.ok(source, format!("{attached} {state}"));
        }
    }

    /// What the samples need. `unread` are the sentences of one on what it could not see.
    pub fn sampling(&mut self, unread: Vec<String>) {
        match netlink::count("qp") {
            Ok(_) if devices::names().is_empty() => {}
            Ok(count) => self.ok("queue pairs", format!("{count} in all")),
            Err(error) => self.add(
                Status::Fail,
                "queue pairs",
                error,
                "see whether rdma resource show qp works",
            ),
        }
        for sentence in unread {
            self.add(Status::Note, "samples", sentence, "");
        }
        if is_loaded("rpcrdma") {
            match sunrpc::check() {
                Ok(()) => self.ok("sunrpc", "RPCs begun before tracing can be seen"),
                Err(error) => {
                    let detail = format!("RPCs begun before tracing cannot be seen: {error}");
                    self.add(Status::Note, "sunrpc", detail, "");
                }
            }
        }
    }
}
