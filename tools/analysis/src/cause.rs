// SPDX-License-Identifier: GPL-2.0

//! What a cause is. Each is a type, which [`causes!`] declares with its values, its stable name,
//! its place, its role, its sentence and its cure. Its doc comment is its page in the manual.

use serde::Serialize;
use std::fmt;
use std::sync::Arc;

/// Where the evidence points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    ThisHost,
    Fabric,
    Peer,
    FabricOrPeer,
    Unknown,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::ThisHost => "this_host",
            Self::Fabric => "fabric",
            Self::Peer => "peer",
            Self::FabricOrPeer => "fabric_or_peer",
            Self::Unknown => "unknown",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::ThisHost => "this host",
            Self::Fabric => "the fabric",
            Self::Peer => "the peer",
            Self::FabricOrPeer => "the fabric or the peer",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn is_vague(self) -> bool {
        matches!(self, Self::FabricOrPeer | Self::Unknown)
    }
}

/// How much a cause explains. Of two that are related, the later in this list explains the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// It is related to nothing.
    Harmless,
    /// A by-product of most faults, such as a program's exit status.
    Sign,
    Slowness,
    /// Retransmissions make requests slow, but any wait or break causes them.
    Retransmission,
    Wait,
    /// Something failed, with no word of why.
    Break,
    /// The same, but it is known on which side.
    Located,
    Loss,
    /// It fits all that was seen.
    Likely,
    /// A host refused to send, or its port is full, which looks like loss from anywhere else.
    Refusal,
    /// A device changed. A link that goes down does that too, and so does a removal.
    Change,
    LinkDown,
    Removal,
    /// The recording holds the values that disagree.
    Proven,
}

/// The relation along which a cause has effects. The topology says what each leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reach {
    /// Only the by-products on its connection and in its process.
    Signs,
    /// Its own end of its connection.
    OwnEnd,
    /// Both ends of its connection, and what that carries.
    Connection,
    /// All that a process takes part in.
    Process,
    /// All clients of a storage service.
    Service,
    /// The programs that use a device, but not the kernel's connections on it.
    Programs,
    /// All that uses a device, or sends to it.
    Device,
    /// The same, but it only slows that down.
    Speed,
}

/// Which faults outside its own connection can be behind a cause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Behind {
    Nothing,
    /// Those that keep packets from arriving.
    Wire,
    /// Those of the server or the process at the other end.
    Service,
    Anything,
}

/// How a cause relates to others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Role {
    pub depth: Depth,
    pub reach: Reach,
    pub behind: Behind,
    pub is_deliberate: bool,
}

impl Role {
    const fn new(depth: Depth, reach: Reach, behind: Behind) -> Self {
        Self {
            depth,
            reach,
            behind,
            is_deliberate: false,
        }
    }

    pub const fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    pub const fn following(self, behind: Behind) -> Self {
        Self { behind, ..self }
    }

    pub fn may_follow_wire(self) -> bool {
        matches!(self.behind, Behind::Wire | Behind::Anything)
    }

    pub fn may_follow_service(self) -> bool {
        matches!(self.behind, Behind::Service | Behind::Anything)
    }
}

/// The usual roles, named for their [`Depth`].
pub(crate) mod role {
    pub(crate) use super::{Behind, Reach};
    use super::{Depth, Role};

    const fn symptom(depth: Depth) -> Role {
        Role::new(depth, Reach::Connection, Behind::Anything)
    }

    const fn of_device(depth: Depth) -> Role {
        Role::new(depth, Reach::Device, Behind::Wire)
    }

    pub const HARMLESS: Role = Role::new(Depth::Harmless, Reach::Signs, Behind::Nothing);
    pub const SIGN: Role = symptom(Depth::Sign);
    pub const SLOWNESS: Role = symptom(Depth::Slowness);
    pub const RETRANSMISSION: Role = of_device(Depth::Retransmission);
    pub const WAIT: Role = symptom(Depth::Wait);
    pub const BREAK: Role = symptom(Depth::Break);
    pub const LOCATED: Role = symptom(Depth::Located);
    pub const LOSS: Role = of_device(Depth::Loss);
    pub const LIKELY: Role = Role::new(Depth::Likely, Reach::Connection, Behind::Nothing);
    pub const REFUSAL: Role = of_device(Depth::Refusal);
    pub const CHANGE: Role = of_device(Depth::Change);
    pub const LINK_DOWN: Role = of_device(Depth::LinkDown);
    pub const REMOVAL: Role = of_device(Depth::Removal);
    /// A lasting state of an adapter, which no other fault brings about.
    pub const BOTTLENECK: Role = Role::new(Depth::Change, Reach::Speed, Behind::Nothing);
    pub const PROVEN: Role = Role::new(Depth::Proven, Reach::Connection, Behind::Nothing);
    /// Somebody meant it. It and its effects are notes, unless something did not recover.
    pub const DELIBERATE: Role = Role {
        is_deliberate: true,
        ..PROVEN
    };
}

/// What a sentence calls the two ends.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub here: &'a str,
    pub peer: &'a str,
}

impl Names<'_> {
    pub const UNNAMED: Self = Names {
        here: "this host",
        peer: "the other end",
    };
}

/// What holds for every instance of a cause.
#[derive(Debug)]
pub struct Reason {
    /// `reason` in JSON and in the metrics.
    pub name: &'static str,
    /// In reStructuredText.
    pub page: &'static str,
    pub place: Place,
    pub(crate) role: Role,
    pub(crate) example: fn() -> Cause,
}

impl Reason {
    /// The sentence and the cure of a made-up instance.
    pub fn example(&self) -> [String; 2] {
        (self.example)().words(Names {
            here: "node7",
            peer: "node9",
        })
    }

    /// Whether it is given only if the recording holds the values at fault.
    pub fn is_proven(&self) -> bool {
        self.role.depth >= Depth::Change
    }
}

impl PartialEq for Reason {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// What [`causes!`] implements.
pub(crate) trait Values: Send + Sync + 'static {
    fn reason(&self) -> &'static Reason;

    /// Why it happened, and what to do about it.
    fn words(&self, names: Names) -> [String; 2];
}

/// One instance of any cause.
#[derive(Clone)]
pub(crate) struct Cause(Arc<dyn Values>);

impl Cause {
    pub fn reason(&self) -> &'static Reason {
        self.0.reason()
    }

    pub fn role(&self) -> Role {
        self.reason().role
    }

    pub fn is(&self, reason: &Reason) -> bool {
        self.reason() == reason
    }

    /// Its sentence and its cure. A host's name keeps its case at the start of either.
    pub fn words(&self, names: Names) -> [String; 2] {
        self.0.words(names).map(|mut text| {
            if [Names::UNNAMED.here, Names::UNNAMED.peer]
                .iter()
                .any(|name| text.starts_with(name))
            {
                text[..1].make_ascii_uppercase();
            }
            text
        })
    }
}

impl<T: Values> From<T> for Cause {
    fn from(values: T) -> Self {
        Self(Arc::new(values))
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.reason().name)
    }
}

/// Declares causes, and lists them in a static `REASONS`. It begins with the two names by which
/// the sentences mean the host of the finding and the host at the other end. Each field has the
/// value for the manual's example. `says` takes what `format!` does, and `cure` only a string.
macro_rules! causes {
    (@type $(#[$page:meta])+ $type:ident) => {
        $(#[$page])+
        pub(crate) struct $type;
    };
    (@type $(#[$page:meta])+ $type:ident $($field:ident: $of:ty),+) => {
        $(#[$page])+
        pub(crate) struct $type { $(pub $field: $of),+ }
    };
    ($here:ident, $peer:ident; $(
        $(#[doc = $page:literal])+
        $type:ident $({ $($field:ident: $of:ty = $example:expr),+ })?
        = $name:literal at $place:ident as $role:expr;
        says $says:literal $(, $argument:expr)*;
        cure $cure:literal;
    )+) => {
        $(
            $crate::cause::causes!(@type $(#[doc = $page])+ $type $($($field: $of),+)?);

            impl $type {
                pub const REASON: &'static $crate::cause::Reason = &$crate::cause::Reason {
                    name: $name,
                    page: concat!($($page),+),
                    place: $crate::cause::Place::$place,
                    role: { use $crate::cause::role::*; $role },
                    example: || $type { $($($field: $example),+)? }.into(),
                };
            }

            impl $crate::cause::Values for $type {
                fn reason(&self) -> &'static $crate::cause::Reason {
                    Self::REASON
                }

                #[allow(unused_variables)]
                fn words(&self, names: $crate::cause::Names) -> [String; 2] {
                    let ($here, $peer) = (names.here, names.peer);
                    $($(let $field = <$of>::clone(&self.$field);)+)?
                    [format!($says $(, $argument)*), format!($cure)]
                }
            }
        )+

        pub(crate) static REASONS: &[&$crate::cause::Reason] = &[$($type::REASON),+];
    };
}
pub(crate) use causes;
