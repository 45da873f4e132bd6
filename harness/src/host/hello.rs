//! What a host says that it supports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mcpl_conform_fake_servers::{Era, Transport};
use mcpl_conform_suites::Case;
use serde::Deserialize;

/// Names stay text, so that a host may declare what only a later release knows.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Hello {
    pub(crate) name: Option<String>,
    pub(crate) transports: BTreeMap<String, Vec<String>>,
    pub(crate) features: Option<Vec<String>>,
    pub(crate) stores: Option<Vec<PathBuf>>,
}

impl Hello {
    /// Why the host can't be tested on this transport and era, if it can't.
    pub(crate) fn lacks_target(&self, transport: Transport, era: Era) -> Option<String> {
        let plain = transport.plain();
        match self.transports.get(plain.name()) {
            None => Some(format!("the host doesn't speak {plain}")),
            Some(eras) if !eras.iter().any(|name| name == era.name()) => {
                Some(format!("the host doesn't speak {plain} in the {era} era"))
            }
            Some(_) => self.lacks_feature(transport.is_tls().then_some("tls")),
        }
    }

    /// Why the host can't run this case, if it can't.
    pub(crate) fn lacks(&self, case: &Case) -> Option<String> {
        (self.lacks_target(case.transport, case.era))
            .or_else(|| self.lacks_feature(case.features()))
    }

    pub(crate) fn lacks_feature<'a>(
        &self,
        needed: impl IntoIterator<Item = &'a str>,
    ) -> Option<String> {
        let mut needed = needed.into_iter();
        let lacking = needed.find(|name| !self.features.iter().flatten().any(|it| it == name))?;
        Some(format!("the host lacks the feature `{lacking}`"))
    }

    /// The transports and eras on which the host can be tested.
    pub(crate) fn targets(&self) -> impl Iterator<Item = (Transport, Era)> {
        let in_each_era = |&transport| Era::ALL.iter().map(move |&era| (transport, era));
        let all = Transport::ALL.iter().flat_map(in_each_era);
        all.filter(|&(transport, era)| self.lacks_target(transport, era).is_none())
    }

    pub(super) fn speaks_anything(&self) -> bool {
        self.targets().next().is_some()
    }
}
