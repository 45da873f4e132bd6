//! The kinds of cause that a diagnosis can name.

use serde::Deserialize;

/// What is wrong with a host, without the particulars that a finding's `cause` gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Flaw {
    /// Nothing is claimed: it was not examined, or no experiment told.
    #[default]
    Unnamed,
    /// A crash, stall or violation, which is its own cause.
    Misbehaviour,
    Recursion,
    Configuration,
    PassesOn,
    OpenStore,
    Unredacted,
    ByShape,
    UnknownShape,
    Prefix,
    Source,
    OtherServers,
    Rotated,
    Length,
    Shape,
    Character,
    Replaces,
    Trims,
    Form,
    Stringifies,
    Boundary,
    Overlap,
    Split,
    Unreadable,
    InvalidText,
    Depth,
    Cut,
    Window,
    Parser,
    KeptEnd,
    Mask,
    GivesUp,
    LongText,
    /// It takes earlier steps, another connection or an overlap.
    History,
}
