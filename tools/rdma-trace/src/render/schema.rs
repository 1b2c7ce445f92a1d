// SPDX-License-Identifier: GPL-2.0

//! The command's JSON lines, key by key. The subsystems describe their own.

use rdma_trace_analysis::catalogue::Schema;

/// The keys that say which connection is meant.
pub static CONNECTION: Schema = Schema {
    name: "A connection",
    meaning: "These keys are in ``connection``, ``activity`` and ``packets`` lines, and in the object \
              ``connection`` of a finding or note. Those that do not apply, or are not known, are null.",
    keys: &[
        ("kind", "``nfs``, ``nfsd``, ``nvme``, ``nvmet``, ``rds``, ``kernel_qp``, ``user_qp``, ``opfn``, ``cm``, ``device``, ``process``, ``peer``, ``volume`` or ``log``."),
        ("name", "Such as ``mlx5_0/423`` or ``192.0.2.1:20049``."),
        ("id", "A number that tells apart the lives of one name, as when a QP is reset or its number is used again."),
        ("device qpn peer_qpn", "A QP's device, its number and its peer's."),
        ("local peer", "The addresses at both ends."),
        ("owner", "The kernel module, or ``NAME[PID]``."),
    ],
};

pub static LINES: &[&Schema] = &[
    &Schema {
        name: "finding",
        meaning: "Something that is wrong. A ``note`` line has the same keys.",
        keys: &[
            ("id caused_by", "Its number in the report, and that of its incident's root, or null for a root. Each root is followed by its effects."),
            ("reason", "The cause of its incident, which is one of `the causes <causes.rst>`_."),
            ("kind cause", "One of the kinds above, and the kernel's name for the status, event or counter, or null."),
            ("severity", "``error`` or ``warning``, and ``note`` in a note."),
            ("time_ns end_ns", "When it began, and when it was last seen."),
            ("active", "Whether it still held at the end."),
            ("connection", "What it is about."),
            ("summary evidence next", "What happened and, in a root, why; a list of sentences; and a list with the next step."),
            ("points_at", "``this_host``, ``fabric``, ``peer``, ``fabric_or_peer`` or ``unknown``."),
            ("suspect", "The name or address of the host that ``points_at`` means, or null. An effect points where its root does, as its own host sees it."),
            ("victims", "In a root, up to 8 processes that wait because of its incident: each has its ``process``, what it waits ``on``, at least for how long (``wait_ns``), and its ``job`` or null."),
            ("waiting_threads", "How many threads wait in all."),
            ("alike alike_on", "How many more findings it stands for, and up to 100 of their connections' names."),
        ],
    },
    &Schema {
        name: "connection",
        meaning: "A connection's traffic. ``stuck`` gives only those with work outstanding.",
        keys: &[
            ("ops receives bytes", "The requests that succeeded, the messages received, and the bytes of both."),
            ("errors flushes", "What failed, and what was flushed or cancelled."),
            ("p50_ns p90_ns p99_ns p999_ns max_ns", "Latency, or null."),
            ("tail_share", "Its share, from 0 to 1, of the slowest hundredth of its kind's operations, or null."),
            ("waiting", "Null, or the outstanding work: ``count``, the oldest ``request``, its ``age_ns``, and ``at_least`` if it may be older."),
            ("start_ns end_ns", "When it was first seen, and when it ended, or null."),
            ("lives", "1, or how many ended connections a row named ``DEVICE/ended`` sums."),
        ],
    },
    &Schema {
        name: "activity",
        meaning: "A connection in one of ``top``'s intervals.",
        keys: &[
            ("time_ns", "The end of the interval."),
            ("ops_per_s bytes_per_s p50_ns p99_ns max_ns", "Rates and latency in the interval."),
            ("errors in_flight", "The errors since the start, and the requests outstanding."),
        ],
    },
    &Schema {
        name: "packets",
        meaning: "A device's traffic by its counters, or an untraced QP's by its sequence numbers. \
                  Each pair is of what was sent and what was received.",
        keys: &[
            ("packets bytes", "The pairs for the time watched. Only some devices count bytes, and otherwise that is null."),
            ("packets_per_s bytes_per_s", "The same between the last two samples."),
            ("at_least", "Whether a QP's may be higher, as its device was so fast that a sequence number may have gone round between two samples."),
            ("errors", "By how much a device's counters of trouble rose, or null."),
            ("still_ns cgroup", "For how long a QP has not moved, and its process's cgroup, or null."),
        ],
    },
    &Schema {
        name: "rank",
        meaning: "A process that has used RDMA, from ``report``, and from ``top`` for its last minute. A share is from 0 to 1.",
        keys: &[
            ("job job_id", "Its job's name, and a number that the ranks of that job have in common."),
            ("rank process", "Its number if its environment tells, or null, and ``NAME[PID]``."),
            ("start_ns end_ns", "The time for which it was watched."),
            ("split", "Null unless it is traced, or the shares of its time: ``computing``, ``polling`` until it went on by itself, waiting for a ``peer``, and on the ``wire``."),
            ("running queued throttled blocked", "The shares for which its busiest thread ran, for which it waited for a processor, for which that was because of its cgroup, and for which it was blocked in the kernel. All are 0 if the recording does not tell."),
            ("faults_per_s", "Its major page faults."),
            ("packets_per_s requests_per_s bytes_per_s", "What it sent and received. The last two are 0 unless it is traced."),
        ],
    },
    &Schema {
        name: "inventory",
        meaning: "What a host is made of, from ``report``. Older recordings have none.",
        keys: &[
            ("facts", "The ``kernel``, the recorder's ``memlock``, and the lowest ``memlock of jobs``, as texts."),
            ("ports", "For each ``model``: the ``devices`` of its ports, and in ``facts`` how many ports have each ``driver``, ``firmware``, ``rate``, ``PCIe``, ``MTU``, ``GIDs``, ``PFC``, ``pause`` and ``FEC``."),
            ("excluded", "The devices that ``--exclude-device`` left alone."),
        ],
    },
    &Schema {
        name: "difference",
        meaning: "A fact in which a host differs from most of those with the same models of adapter, from ``report``. \
                  The hosts that are in an incident come first.",
        keys: &[
            ("fact value", "Its name, and what this host has."),
            ("usual hosts", "What most have, and how many those are."),
            ("in_incident", "Whether the host has a finding."),
        ],
    },
    &Schema {
        name: "joined",
        meaning: "An NFS client's RPCs that its server's recording has too, from ``report`` on both.",
        keys: &[
            ("server rpcs", "The server's host, and how many RPCs were joined by XID, of at most 2,048 that each host keeps."),
            ("clock_offset_ns clock_error_ns", "How far the server's clock was ahead, or null, and by how much that may be wrong. The hosts' ``wall_offset_ns`` are corrected by it."),
            ("shares", "Their time from call to reply, each part with a ``name``, a ``label`` and its ``ns``."),
        ],
    },
    &Schema {
        name: "wait",
        meaning: "A process of a job that hangs, from ``report`` on several hosts. The nearest to the fault come first.",
        keys: &[
            ("process", "``NAME[PID]``, on ``host``."),
            ("on_host on_process", "The next towards the fault that it is connected to, or null if it is at the fault."),
            ("hops", "The connections between it and the fault."),
        ],
    },
    &Schema {
        name: "earlier",
        meaning: "What went wrong before ``stuck`` or ``doctor`` began. It has no ``host``.",
        keys: &[
            ("source", "``kernel_log``, ``counters`` or ``serve``."),
            ("start_wall_ns end_wall_ns", "Nanoseconds since 1970. The counters tell only that it was at some time between the two."),
            ("ended", "Whether it was seen to end."),
            ("reason about summary", "Its cause or null, what it is about, and what happened."),
            ("victims waiting_threads", "As in a finding."),
            ("recordings", "The black box's files that hold a part of it."),
        ],
    },
    &Schema {
        name: "unreadable",
        meaning: "One of several recordings that ``report`` left out. It has no ``host``.",
        keys: &[("reason", "The file and why, in a sentence.")],
    },
    &Schema {
        name: "incident",
        meaning: "What ``mr`` or ``opfn`` has just seen. It has no ``host``.",
        keys: &[
            ("time_ns duration_ns", "When it began, and how long it took."),
            ("connection severity text", "A label, ``error``, ``warning`` or null, and what happened."),
        ],
    },
    &Schema {
        name: "summary",
        meaning: "The last line for each host. That of ``record`` has only the counts and caveats, \
                  with ``file``, ``bytes`` and ``first_error_ns``.",
        keys: &[
            ("verdict", "Only from ``report``, ``stuck`` and ``top``."),
            ("start_ns end_ns", "The time covered."),
            ("wall_offset_ns", "What to add to a time to get nanoseconds since 1970, or null."),
            ("events lost", "The events read, and those that a buffer or the verbs tracer lost."),
            ("evicted untracked", "The requests forgotten, and the events beyond ``--max-connections``."),
            ("module_losses", "The module's own counters of losses, by name."),
            ("caveats", "Other reasons why a fault could have gone unseen, in sentences."),
            ("subsystems", "For each ``subsystem``: its ``providers``, what was ``unseen``, the part of that which the ``module_adds``, and whether it is ``in_use``."),
        ],
    },
];
