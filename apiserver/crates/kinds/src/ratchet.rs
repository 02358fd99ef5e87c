//! Rules that a stored object may break, because it is older than they are or was written under other feature gates.
//!
//! An update is not held to such a rule if the stored object breaks it. Otherwise the object could never get a label
//! or lose a finalizer.

use std::collections::BTreeSet;

use coracle_schema::Cursor;

use crate::{FieldErrors, Release, Strategy};

#[derive(Clone, Copy)]
pub(crate) enum Ratchet {
    ComparisonOperator,
    ConditionType,
    DeletionCost,
    ExclusiveDecision,
    HostNetworkUsers,
    HostSysctl,
    HugePageMultiple,
    InitResizePolicy,
    LegacyAddress,
    MatchConditions,
    MetricObjectVersion,
    MinReplicas,
    NodeSelectorValue,
    RecreateStrategy,
    RecursiveRelabeling,
    RestartAll,
    ReviewVersion,
    ScheduleZone,
    SelectorValue,
    ServiceName,
    SideEffects,
    SpreadSelector,
    StatefulSetTemplate,
    TlsSecretName,
    TokenPath,
    UniqueConditionType,
    UniqueWebhookName,
    UserNamespaceDevices,
    WildcardHostRule,
}

/// What one validation knows of ratchets. The sets have a bit for each.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Ratchets {
    waived: u64,
    /// Those that an object which is stored like this one would have waived.
    earned: u64,
    /// How many of the errors come from a ratchet.
    faults: usize,
    /// The texts that have broken [`Ratchet::LegacyAddress`]. It is waived for these alone.
    legacy_addresses: BTreeSet<String>,
}

impl FieldErrors {
    /// Runs `check`, unless the ratchet is waived. A fault counts only for the innermost ratchet.
    pub(crate) fn ratchet(&mut self, ratchet: Ratchet, check: impl FnOnce(&mut FieldErrors)) {
        if self.waives(ratchet) {
            return;
        }
        let plain_before = self.len() - self.ratchets.faults;
        check(self);
        let found = self.len() - self.ratchets.faults - plain_before;
        if found > 0 {
            self.ratchets.faults += found;
            self.waive_for_updates(ratchet);
        }
    }

    /// Reports the problems of an address in a legacy form, unless the stored object has the same text.
    pub(crate) fn ratchet_address(&mut self, field: &Cursor<'_>, text: &str, problems: Vec<String>) {
        let is_waived = self.waives(Ratchet::LegacyAddress);
        if problems.is_empty() || (is_waived && self.ratchets.legacy_addresses.contains(text)) {
            return;
        }
        let report = |errors: &mut FieldErrors| errors.check_text(field, text, |_| problems);
        if is_waived {
            return report(self);
        }
        self.ratchet(Ratchet::LegacyAddress, report);
        self.ratchets.legacy_addresses.insert(text.to_owned());
    }

    /// Waives the ratchet for updates of the object under validation, although that may not break it.
    pub(crate) fn waive_for_updates(&mut self, ratchet: Ratchet) {
        self.ratchets.earned |= 1 << ratchet as u64;
    }

    pub(crate) fn waives(&self, ratchet: Ratchet) -> bool {
        self.ratchets.waived & (1 << ratchet as u64) != 0
    }
}

/// The stored object is looked at only if the update breaks a ratchet, so a valid update is validated once.
pub(crate) fn validate_update(
    strategy: &dyn Strategy,
    object: &Cursor<'_>,
    old: &Cursor<'_>,
    release: Release,
) -> FieldErrors {
    let validate = |object: &Cursor<'_>, ratchets| {
        let mut errors = FieldErrors::under(release);
        errors.ratchets = ratchets;
        strategy.validate_update(object, old, &mut errors);
        errors
    };
    let errors = validate(object, Ratchets::default());
    if errors.ratchets.faults == 0 {
        return errors;
    }
    match validate(old, Ratchets::default()).ratchets {
        Ratchets { earned: 0, .. } => errors,
        Ratchets { earned, legacy_addresses, .. } => {
            validate(object, Ratchets { waived: earned, legacy_addresses, ..Ratchets::default() })
        }
    }
}
