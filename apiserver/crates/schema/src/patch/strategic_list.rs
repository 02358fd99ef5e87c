//! What a strategic merge patch does to one list.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use super::PatchError;
use super::list_order::{Ranks, arrange};
use super::strategic::{PATCH, merge_object, unknown_directive};
use crate::{Items, Type, Value};

/// How a list is patched.
pub(super) struct ListRule<'t> {
    pub name: &'t str,
    /// Whether the patch's items join the present ones. Otherwise they replace them.
    pub merges: bool,
    /// The member that tells items apart. Without one an item is known by its value.
    pub key: Option<&'t str>,
    pub element: &'t Type,
}

impl ListRule<'_> {
    /// Patches `items` with `changes`, and leaves them in `order` or else in the order of the changes.
    pub fn merge(&self, items: &mut Items, changes: &[Value], order: Option<&[Value]>) -> Result<(), PatchError> {
        if !self.merges {
            let before = std::mem::replace(items, changes.into());
            return order.map_or(Ok(()), |order| self.arrange(items, &self.ranks(order), &self.ranks(&before)));
        }
        self.check_items(items, changes)?;
        let length = items.len();
        let (directives, changes): (Vec<&Value>, Vec<&Value>) =
            changes.iter().partition(|change| change.get(PATCH).is_some());
        let old_ranks = self.ranks(&*items);
        let replaced = self.follow_directives(items, &directives)?;
        if replaced {
            *items = changes.iter().copied().cloned().collect();
        }
        let survivors = self.ranks(&*items);
        if !replaced {
            self.join(items, &changes)?;
        }
        // Under an explicit order, each deletion lets one added item count as if the list had ended with it.
        let before = match order {
            Some(_) if replaced => old_ranks,
            Some(_) if self.key.is_some() => self.ranks(items.iter().take(length)),
            _ => survivors.clone(),
        };
        self.arrange(items, &self.ranks(changes.iter().copied()), &survivors)?;
        order.map_or(Ok(()), |order| self.arrange(items, &self.ranks(order), &before))
    }

    pub fn reorder(&self, items: &mut Items, order: &[Value]) -> Result<(), PatchError> {
        let before = self.ranks(&*items);
        self.arrange(items, &self.ranks(order), &before)
    }

    pub fn delete_values(&self, items: &mut Items, values: &[Value]) -> Result<(), PatchError> {
        self.check_items(items, values)?;
        if values.iter().any(Value::is_object) {
            return self.merge(items, values, None);
        }
        let values: HashSet<&Value> = values.iter().collect();
        items.retain(|item| !values.contains(item));
        Ok(())
    }

    /// Refuses changes that `order` leaves out or has in another order.
    pub fn check_order(&self, changes: &[Value], order: &[Value]) -> Result<(), PatchError> {
        if order.is_empty() || changes.is_empty() {
            return Ok(());
        }
        let mut rest = order.iter();
        for change in changes.iter().filter(|change| change.get(PATCH).is_none()) {
            let identity = self.identity(change)?;
            if !rest.any(|entry| self.identity(entry).is_ok_and(|other| other == identity)) {
                return Err(self.malformed("is patched in an order that doesn't match its $setElementOrder list"));
            }
        }
        Ok(())
    }

    /// Carries out deletions, and tells whether the list is to be replaced.
    fn follow_directives(&self, items: &mut Items, directives: &[&Value]) -> Result<bool, PatchError> {
        let mut deleted = HashSet::new();
        let mut replace = false;
        for item in directives {
            match item[PATCH].as_str() {
                Some("delete") => drop(deleted.insert(self.identity(item)?)),
                Some("replace") => replace = true,
                _ => return Err(unknown_directive(&item[PATCH])),
            }
        }
        items.retain(|item| !self.identity(item).is_ok_and(|identity| deleted.contains(identity)));
        Ok(replace)
    }

    fn join(&self, items: &mut Items, changes: &[&Value]) -> Result<(), PatchError> {
        if self.key.is_none() {
            let mut seen = HashSet::new();
            items.extend(changes.iter().copied().cloned());
            items.retain(|item| seen.insert(item.clone()));
            return Ok(());
        }
        let mut places: HashMap<Value, usize> = self.ranks(&*items);
        for &change in changes {
            let place = *places.entry(self.identity(change)?.clone()).or_insert(items.len());
            match (items.get_mut(place), change) {
                (Some(Value::Object(item)), Value::Object(change)) => merge_object(item, change, self.element)?,
                _ => items.push(change.clone()),
            }
        }
        Ok(())
    }

    fn check_items(&self, items: &[Value], changes: &[Value]) -> Result<(), PatchError> {
        let mut all = items.iter().chain(changes);
        match all.next() {
            Some(Value::Array(_)) => Err(PatchError::Rejected("lists of lists are not supported".to_owned())),
            Some(first) if all.any(|item| discriminant(item) != discriminant(first)) => {
                Err(self.malformed("would hold items of different types"))
            }
            Some(Value::Object(_)) if self.key.is_none() => Err(self.malformed("has no merge key for its objects")),
            _ => Ok(()),
        }
    }

    fn identity<'v>(&self, item: &'v Value) -> Result<&'v Value, PatchError> {
        let Some(key) = self.key else { return Ok(item) };
        item.get(key)
            .ok_or_else(|| self.malformed(&format!("has an item that does not contain declared merge key: {key}")))
    }

    fn ranks<'v>(&self, items: impl IntoIterator<Item = &'v Value>) -> Ranks {
        let mut ranks = Ranks::new();
        for (rank, item) in items.into_iter().enumerate() {
            if let Ok(identity) = self.identity(item) {
                ranks.entry(identity.clone()).or_insert(rank);
            }
        }
        ranks
    }

    fn arrange(&self, items: &mut Items, wanted: &Ranks, before: &Ranks) -> Result<(), PatchError> {
        let identities = items.iter().map(|item| self.identity(item).cloned()).collect::<Result<Vec<_>, _>>()?;
        *items = arrange(identities.into_iter().zip(std::mem::take(items)), wanted, before).into();
        Ok(())
    }

    fn malformed(&self, problem: &str) -> PatchError {
        PatchError::Malformed(format!("the list {:?} {problem}", self.name))
    }
}
