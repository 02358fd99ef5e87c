//! Finds a chain of signatures from an authority to a leaf.
//!
//! The search goes down from the authorities, so no key is ever used that an authority has not vouched for. Key
//! identifiers play no part: of several issuers with one subject, each is tried.

use jiff::Timestamp;
use openssl::x509::{X509, X509Ref};

use super::{Profile, Refusal, Usage, constraints};
use crate::base::pki::signed;

/// Besides one for each authority. Intermediates that sign each other can make a great many chains.
const MAX_SIGNATURES: usize = 100;
/// As `X509Ref::version` counts.
const VERSION_3: i32 = 2;

struct Search<'a> {
    leaf: &'a X509Ref,
    others: &'a [&'a X509Ref],
    usage: Usage,
    now: i64,
    signatures_left: usize,
    /// Why the last chain of good signatures would not do.
    refusal: Refusal,
}

pub(super) fn find(authorities: &[X509], leaf: &X509Ref, others: &[&X509Ref], usage: Usage) -> Result<i64, Refusal> {
    let (now, signatures_left) = (Timestamp::now().as_second(), authorities.len() + MAX_SIGNATURES);
    let mut search = Search { leaf, others, usage, now, signatures_left, refusal: Refusal::UnknownAuthority };
    if authorities.iter().any(|authority| authority == leaf) {
        return search.check(&[leaf]);
    }
    authorities.iter().find_map(|authority| search.below(&mut vec![&**authority])).ok_or(search.refusal)
}

impl<'a> Search<'a> {
    /// Tries each way to go on from `chain`, which begins with an authority.
    fn below(&mut self, chain: &mut Vec<&'a X509Ref>) -> Option<i64> {
        let issuer = *chain.last()?;
        if issuer == self.leaf {
            return self.check(chain).map_err(|refusal| self.refusal = refusal).ok();
        }
        let (name, others) = (issuer.subject_name().to_der().ok()?, self.others);
        for &next in [self.leaf].iter().chain(others) {
            if chain.contains(&next) || !next.issuer_name().to_der().is_ok_and(|other| other == name) {
                continue;
            }
            self.signatures_left = self.signatures_left.checked_sub(1)?;
            if signed(issuer, next) {
                chain.push(next);
                let found = self.below(chain);
                chain.pop();
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    /// Of a chain from an authority to the leaf, whose signatures are good.
    fn check(&self, chain: &[&X509Ref]) -> Result<i64, Refusal> {
        let profiles = chain.iter().map(|link| Profile::of(link)).collect::<Result<Vec<_>, _>>()?;
        let mut last = i64::MAX;
        for (at, (link, profile)) in chain.iter().zip(&profiles).enumerate() {
            last = last.min(profile.check(link, self.usage, self.now)?);
            // An authority is trusted for being in the bundle, whoever signed it and however.
            if at > 0 && !profile.is_soundly_signed {
                return Err(Refusal::InsecureAlgorithm(link.signature_algorithm().object().to_string()));
            }
            let below = &profiles[at + 1..];
            if !below.is_empty() {
                check_issuer(profile, at == 0 && link.version() < VERSION_3, below)?;
            }
        }
        Ok(last)
    }
}

/// A root from before version 3 has no extension in which it could say that it is one.
fn check_issuer(issuer: &Profile, is_old_root: bool, below: &[Profile]) -> Result<(), Refusal> {
    let basic = issuer.basic_constraints.as_ref();
    if issuer.may_not_sign_certificates || !basic.map_or(is_old_root, |basic| basic.ca) {
        return Err(Refusal::NotAnAuthority);
    }
    let intermediates = below.len() - 1;
    if basic.and_then(|basic| basic.path_len_constraint).is_some_and(|most| intermediates > usize::from(most)) {
        return Err(Refusal::TooLong);
    }
    let Some(limits) = &issuer.name_constraints else { return Ok(()) };
    below.iter().flat_map(|profile| &profile.names).try_for_each(|name| constraints::check(limits, name))
}
