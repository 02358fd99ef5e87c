//! The steps between a decoded object and one that may be stored, in their order.
//!
//! ```text
//! served:  decode -> set_defaults -> (field ownership) -> to_stored
//! stored:  prepare -> (what needs I/O, such as allocation) -> check -> commit
//! ```

use coracle_schema::{Cursor, DecodeError, Editor, Type, Value, normalize};

use crate::custom::{Origin, TooManyDefaults};
use crate::rules::metadata;
use crate::{Context, FieldErrors, Resource, Strategy};

/// Why an object may not be stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    #[error(transparent)]
    Invalid(#[from] FieldErrors),
    /// The object does not fit its type.
    #[error(transparent)]
    Malformed(#[from] DecodeError),
    /// The object fits its type, but a field that holds a number as text does not hold one.
    #[error("{0}")]
    Unreadable(String),
    #[error(transparent)]
    TooLarge(#[from] TooManyDefaults),
}

impl Resource {
    /// Completes an object in the served version.
    pub fn set_defaults(&self, served: &mut Value) -> Result<(), Rejection> {
        self.set_defaults_from(served, Origin::Client)
    }

    pub fn set_defaults_from(&self, served: &mut Value, origin: Origin) -> Result<(), Rejection> {
        if let Some(custom) = &self.custom {
            custom.prune_from(served, origin)?;
            custom.set_defaults(served)?;
        }
        let mut editor = Editor::new(served, &self.ty);
        if let Some(reason) = self.strategy.unreadable(&editor.view()) {
            return Err(Rejection::Unreadable(reason));
        }
        match &self.conversion {
            Some(conversion) => conversion.set_defaults(&mut editor),
            None => self.strategy.set_defaults(&mut editor, self.release),
        }
        served.set_type(&self.api_version, &self.kind);
        Ok(normalize(served, &self.ty)?)
    }

    /// Completes a built-in object in the stored version.
    pub fn set_stored_defaults(&self, stored: &mut Value) -> Result<(), Rejection> {
        self.strategy.set_defaults(&mut Editor::new(stored, &self.stored_ty), self.release);
        Ok(normalize(stored, &self.stored_ty)?)
    }

    pub fn to_stored(&self, served: Value) -> Result<Value, Rejection> {
        let Some(conversion) = &self.conversion else { return Ok(served) };
        let mut stored = conversion.to_stored(served);
        stored["apiVersion"] = self.stored_api_version.as_str().into();
        normalize(&mut stored, &self.stored_ty)?;
        Ok(stored)
    }

    pub fn to_served(&self, stored: Value) -> Result<Value, Rejection> {
        let Some(conversion) = &self.conversion else { return Ok(stored) };
        let mut served = conversion.to_served(stored);
        served["apiVersion"] = self.api_version.as_str().into();
        normalize(&mut served, &self.ty)?;
        Ok(served)
    }

    /// Advice on a new object of the stored version, as the client sent it.
    pub fn arrival_warnings(&self, object: &Value) -> Vec<String> {
        if self.strategy.arrival_warnings(&Cursor::unnamed(object, &self.stored_ty)).is_empty() {
            return Vec::new();
        }
        self.strategy.arrival_warnings(&Cursor::new(object, &self.stored_ty))
    }

    /// Gives a new object, which has its name, what the server owns.
    pub fn prepare_create(&self, object: &mut Value, uid: &str, context: &Context<'_>) -> Result<(), Rejection> {
        let mut editor = Editor::new(object, &self.stored_ty);
        for field in ["metadata.selfLink", "metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds"] {
            editor.remove(field);
        }
        editor.set("metadata.uid", uid);
        editor.set("metadata.creationTimestamp", coracle_schema::time::format(context.now));
        self.strategy.prepare_create(&mut editor, context);
        Ok(normalize(object, &self.stored_ty)?)
    }

    /// Carries over what a client may not change. `strategy` is the resource's own, or a subresource's.
    pub fn prepare_update(
        &self,
        strategy: &dyn Strategy,
        object: &mut Value,
        old: &Value,
        context: &Context<'_>,
    ) -> Result<(), Rejection> {
        let old = Cursor::unnamed(old, &self.stored_ty);
        let mut editor = Editor::new(object, &self.stored_ty);
        editor.remove("metadata.selfLink");
        editor.copy("metadata.generation", &old);
        strategy.prepare_update(&mut editor, &old, context);
        editor.copy("metadata.creationTimestamp", &old);
        if old.get("metadata.deletionTimestamp").exists() {
            editor.copy("metadata.deletionTimestamp", &old);
        }
        for field in ["metadata.uid", "metadata.deletionGracePeriodSeconds"] {
            if editor.get(field).is_empty() {
                editor.copy(field, &old);
            }
        }
        Ok(normalize(object, &self.stored_ty)?)
    }

    /// Validates a prepared object and puts it in its final form. Returns the warnings for the client.
    pub fn check(
        &self,
        strategy: &dyn Strategy,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Vec<String>, Rejection> {
        // Nearly every object is in order, and then no field needs its path. The rules of a custom kind may be costly,
        // and are run only once.
        let is_spotless = self.custom.is_none()
            && self.judge(strategy, object, old, Cursor::unnamed).is_ok_and(|warnings| warnings.is_empty());
        let warnings = if is_spotless { Vec::new() } else { self.judge(strategy, object, old, Cursor::new)? };

        // The reference applies defaults again whenever it reads an object. For a built-in kind, applying them here
        // has the same effect, and lets reads send the stored bytes.
        strategy.canonicalize(&mut Editor::new(object, &self.stored_ty));
        self.set_stored_defaults(object)?;
        Ok(warnings)
    }

    /// The warnings for an object that is valid.
    fn judge<'a>(
        &'a self,
        strategy: &dyn Strategy,
        object: &'a Value,
        old: Option<&'a Value>,
        cursor: fn(&'a Value, &'a Type) -> Cursor<'a>,
    ) -> Result<Vec<String>, FieldErrors> {
        let new = cursor(object, &self.stored_ty);
        let old = old.map(|old| cursor(old, &self.stored_ty));
        let mut errors = FieldErrors::under(self.release);
        match &old {
            None if self.metadata_last => {
                strategy.validate(&new, &mut errors);
                if errors.is_empty() {
                    metadata::validate(&new.get("metadata"), self, &mut errors);
                }
            }
            None => {
                metadata::validate(&new.get("metadata"), self, &mut errors);
                strategy.validate(&new, &mut errors);
            }
            Some(old) => {
                metadata::validate_update(&new.get("metadata"), &old.get("metadata"), self, &mut errors);
                if self.names_on_update && std::ptr::addr_eq(strategy, self.strategy.as_ref()) {
                    metadata::validate_prefix(&new.get("metadata"), self, &mut errors);
                }
                errors.append(crate::ratchet::validate_update(strategy, &new, old, self.release));
            }
        }
        if errors.is_empty() {
            // Whatever a kind allows, a name has to fit in a URL and in a storage key.
            metadata::validate_path_safety(&new.get("metadata"), &mut errors);
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(strategy.warnings(&new, old.as_ref(), self.release))
    }
}
