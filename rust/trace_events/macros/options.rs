// SPDX-License-Identifier: GPL-2.0

//! The attributes of an item or a field.

use syn::{
    parse::{Parse, ParseStream},
    Attribute, Error, Expr, Meta, Result,
};

/// Our attributes are taken out one by one. Documentation and lint levels are passed on.
pub(crate) struct Options {
    attrs: Vec<Attribute>,
    /// The attributes that were looked for, as they are written.
    known: Vec<String>,
}

impl Options {
    pub(crate) fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (attrs, known) = (input.call(Attribute::parse_outer)?, Vec::new());
        Ok(Self { attrs, known })
    }

    fn take(&mut self, name: &str, rest: &str) -> Option<Meta> {
        self.known.push(format!("`#[{name}{rest}]`"));
        let index = (self.attrs.iter()).position(|attr| attr.path().is_ident(name))?;
        Some(self.attrs.remove(index).meta)
    }

    /// Every `#[cfg]`, for a place that can be left out.
    pub(crate) fn conditions(&mut self) -> Vec<Attribute> {
        let all = std::mem::take(&mut self.attrs).into_iter();
        let conditions;
        (conditions, self.attrs) = all.partition(|attr| attr.path().is_ident("cfg"));
        conditions
    }

    /// `#[name]`
    pub(crate) fn flag(&mut self, name: &str) -> Result<bool> {
        self.take(name, "")
            .map_or(Ok(false), |meta| meta.require_path_only().map(|_| true))
    }

    /// `#[name = value]`
    pub(crate) fn value(&mut self, name: &str) -> Result<Option<Expr>> {
        self.take(name, " = ..")
            .map(|meta| Ok(meta.require_name_value()?.value.clone()))
            .transpose()
    }

    /// `#[name(argument)]`
    pub(crate) fn argument<T: Parse>(&mut self, name: &str) -> Result<Option<T>> {
        self.take(name, "(..)")
            .map(|meta| meta.require_list()?.parse_args())
            .transpose()
    }

    /// Returns the attributes to pass on, or an error for one that does not apply to `place`.
    /// The error lists those that do, unless `place` has advice of its own after a colon.
    pub(crate) fn finish(self, place: &str) -> Result<Vec<Attribute>> {
        for attr in &self.attrs {
            let is = |name: &str| attr.path().is_ident(name);
            let problem = if is("cfg") || is("cfg_attr") {
                "put `#[cfg]` on a whole `trace_events!` block, and move this item to it".into()
            } else if is("doc") || is("allow") {
                continue;
            } else if self.known.is_empty() || place.contains(':') {
                format!("this attribute does not apply to {place}")
            } else {
                let known = self.known.join(", ");
                format!("this attribute does not apply to {place}: write {known}")
            };
            return Err(Error::new_spanned(attr, problem));
        }
        Ok(self.attrs)
    }
}
