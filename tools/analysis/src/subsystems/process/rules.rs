// SPDX-License-Identifier: GPL-2.0

//! Why a program ended, or did not run.

use crate::catalogue::{FindingKind, UNEXPLAINED};
use crate::cause::causes;
use crate::diagnosis::hang::halt_cause;
use crate::diagnosis::Node;
use crate::model::{Anomaly, Model, Owner, ECHO_WINDOW};
use crate::units::{duration, SECOND};

causes! { here, peer;
    /// A program that used RDMA failed, and nothing that went wrong with RDMA explains it.
    ProgramFailed = "program_failed" at Unknown as SIGN;
    says "Nothing else that was seen explains it.";
    cure "Read the program's own messages, and the kernel log of {here} from that time.";

    /// A program that used RDMA was killed with SIGKILL, which no fault of RDMA's sends.
    ProgramKilled = "program_killed" at ThisHost as LIKELY.reaching(Reach::Process);
    says "That comes from outside the program.";
    cure "Look for the OOM killer in the kernel log of {here}, and read the scheduler's log.";

    /// A program that was moving data was asked to end, by ``timeout`` or with a signal such as SIGTERM.
    EndedFromOutside = "ended_from_outside" at ThisHost as DELIBERATE.reaching(Reach::Signs);
    says "It was running well until it was asked to end.";
    cure "";

    /// A program was asked to end after its QPs had stood still for longer than ``--older-than``, so
    /// it may have hung.
    EndedWhileStill { still: u64 = 30 * SECOND } = "ended_while_still" at Unknown as SIGN;
    says "It was asked to end when its QPs had stood still for {}, so it computed or hung.",
        duration(still);
    cure "Record all of the job's hosts while it stands still, and give the files to report.";
}

pub static PROCESS_STOPPED: FindingKind = FindingKind::new(
    "process_stopped",
    "A process that owns QPs was stopped by a signal, so its peers may wait for it. Or a debugger, a \
     freezer or a sleep in the kernel kept it from running for longer than ``--older-than``.",
);

pub static PROGRAM_ENDED: FindingKind = FindingKind::new(
    "program_ended",
    "Always a note: the recorded program was running well when it was asked to end.",
);

/// How a program ended.
#[derive(Clone, Copy)]
pub enum Ending {
    Failed,
    Killed,
    /// It was asked to. Its last queue pair `ended` at that time, when none had moved for so long.
    Asked {
        ended: u64,
        still: u64,
    },
}

pub fn ended(model: &Model, anomaly: &Anomaly, ending: Ending) -> Node {
    let recorded = model.host.program.as_ref();
    let is_other = recorded.is_some_and(|own| Some(own.pid) != anomaly.connection().pid);
    match ending {
        // What is missing may say that the recorded program was asked to end, and this one followed.
        Ending::Failed if is_other && model.is_near_gap(anomaly.start) => {
            Node::noticed(&UNEXPLAINED, anomaly, ProgramFailed).note()
        }
        Ending::Failed => Node::noticed(&UNEXPLAINED, anomaly, ProgramFailed),
        Ending::Killed => Node::noticed(&UNEXPLAINED, anomaly, ProgramKilled),
        Ending::Asked { ended, still } if still < model.settings.stall_after => Node {
            // Its peers may fail as soon as it closes, before its exit is seen.
            start: ended.clamp(anomaly.start.saturating_sub(ECHO_WINDOW), anomaly.start),
            ..Node::noticed(&PROGRAM_ENDED, anomaly, EndedFromOutside).note()
        },
        Ending::Asked { still, .. } => {
            Node::noticed(&UNEXPLAINED, anomaly, EndedWhileStill { still })
        }
    }
}

pub fn halted((anomaly, owner): (&Anomaly, &Owner)) -> Node {
    let how = owner.halt(u64::MAX).unwrap_or_default();
    let symptom = match anomaly.length() {
        0 => format!("The process was {how} while it owned QPs."),
        age => format!(
            "The process was {how} for at least {} while it owned QPs.",
            duration(age)
        ),
    };
    Node::new(
        &PROCESS_STOPPED,
        anomaly,
        symptom,
        halt_cause(owner.activity),
    )
}
