// SPDX-License-Identifier: GPL-2.0

//! The state machine of one transport's connection. A healthy one has no state.

use super::events::Cause;

/// Something that went wrong, and the code that came with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Fault {
    pub(super) cause: Cause,
    pub(super) status: i32,
}

impl Fault {
    pub(super) const FORCED: Self = Self {
        cause: Cause::ForcedDisconnect,
        status: 0,
    };
}

/// The time from a first fault until the next connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Outage {
    pub(super) fault: Fault,
    pub(super) since: u64,
    pub(super) mrs: u32,
    torn_down: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Connection {
    /// It is being closed because nothing uses it. A request that arrives now loses nothing.
    Retiring,
    Broken(Outage),
}

impl Connection {
    /// Something failed. Only the first fault of an outage is its cause.
    pub(super) fn fail(state: &mut Option<Self>, fault: Fault, now: u64) {
        if !matches!(state, Some(Self::Broken(_))) {
            *state = Some(Self::Broken(Outage {
                fault,
                since: now,
                mrs: 0,
                torn_down: false,
            }));
        }
    }

    /// The connection is about to be closed: for `fault`, or with `None` because it is idle.
    pub(super) fn close(state: &mut Option<Self>, fault: Option<Fault>, now: u64) {
        match fault {
            Some(fault) => Self::fail(state, fault, now),
            None => *state = state.or(Some(Self::Retiring)),
        }
    }

    /// The teardown begins, with requests in flight if `busy`.
    pub(super) fn disconnect(state: &mut Option<Self>, busy: bool, now: u64) {
        if state.take_if(|state| *state == Self::Retiring).is_none() && busy {
            Self::fail(state, Fault::FORCED, now);
        }
        if let Some(Self::Broken(outage)) = state {
            outage.torn_down = true;
        }
    }

    /// A request's MR is unmapped. Returns the cause if the teardown took it.
    ///
    /// No MR exists from the end of a teardown until the next connection, so its end needs no hook.
    pub(super) fn unmap(state: &mut Option<Self>) -> Option<Cause> {
        match state {
            Some(Self::Broken(outage)) if outage.torn_down => {
                outage.mrs = outage.mrs.saturating_add(1);
                Some(outage.fault.cause)
            }
            _ => None,
        }
    }

    /// The transport is connected. Returns the outage that this ends.
    pub(super) fn connect(state: &mut Option<Self>) -> Option<Outage> {
        match state.take()? {
            Self::Broken(outage) => Some(outage),
            Self::Retiring => None,
        }
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_outage)]
mod tests {
    use super::*;

    const SEND: Fault = Fault {
        cause: Cause::WcSend,
        status: 12,
    };
    const REFUSED: Fault = Fault {
        cause: Cause::CmEvent,
        status: 8,
    };

    fn summary(state: &mut Option<Connection>) -> Option<(Fault, u64, u32)> {
        Connection::connect(state).map(|outage| (outage.fault, outage.since, outage.mrs))
    }

    #[test]
    fn the_first_fault_is_the_cause() {
        let state = &mut None;
        Connection::fail(state, SEND, 10);
        Connection::close(state, Some(Fault::FORCED), 20);
        Connection::disconnect(state, true, 30);
        assert_eq!(Connection::unmap(state), Some(Cause::WcSend));
        assert_eq!(Connection::unmap(state), Some(Cause::WcSend));
        assert_eq!(summary(state), Some((SEND, 10, 2)));
        assert_eq!(*state, None);
    }

    #[test]
    fn an_mr_unmapped_before_the_teardown_is_no_loss() {
        let state = &mut None;
        assert_eq!(Connection::unmap(state), None);
        Connection::fail(state, SEND, 10);
        assert_eq!(Connection::unmap(state), None);
        assert_eq!(summary(state), Some((SEND, 10, 0)));
    }

    #[test]
    fn a_disconnect_is_an_outage_only_with_requests_in_flight() {
        let state = &mut None;
        Connection::disconnect(state, false, 10);
        assert_eq!(*state, None);
        Connection::disconnect(state, true, 20);
        assert_eq!(summary(state), Some((Fault::FORCED, 20, 0)));
    }

    #[test]
    fn a_request_during_an_idle_close_is_no_outage() {
        let state = &mut None;
        Connection::close(state, None, 10);
        Connection::disconnect(state, true, 20);
        assert_eq!(*state, None);
    }

    #[test]
    fn an_error_is_not_forgotten_when_its_requests_are_gone() {
        let state = &mut None;
        Connection::fail(state, SEND, 10);
        Connection::close(state, None, 20);
        Connection::disconnect(state, false, 30);
        assert_eq!(summary(state), Some((SEND, 10, 0)));
    }

    #[test]
    fn refused_attempts_belong_to_one_outage_and_flaps_do_not() {
        let state = &mut None;
        Connection::fail(state, SEND, 10);
        for now in [20, 30] {
            Connection::disconnect(state, true, now);
            Connection::fail(state, REFUSED, now);
        }
        assert_eq!(summary(state), Some((SEND, 10, 0)));
        Connection::close(state, Some(REFUSED), 40);
        assert_eq!(summary(state), Some((REFUSED, 40, 0)));
        assert_eq!(summary(state), None);
    }
}
