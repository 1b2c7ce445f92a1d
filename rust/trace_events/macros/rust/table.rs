// SPDX-License-Identifier: GPL-2.0

//! The types that `enum` and `flags` declare.

use super::types::primitive;
use crate::model::{Entry, Item, Table};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The attributes of an entry's declaration.
fn attributes(entry: &Entry) -> TokenStream {
    let all = entry.conditions.iter().chain(&entry.attrs);
    quote!(#(#all)*)
}

fn enumeration(table: &Table) -> TokenStream {
    let Item { attrs, vis, ident } = &table.item;
    let (repr, int) = (format_ident!("{}", table.int.rust), primitive(table.int));
    let variants = table.entries.iter().map(|entry| {
        let (attrs, name, value) = (attributes(entry), &entry.ident, entry.value.iter());
        quote!(#attrs #name #(= #value)*)
    });
    let tests = table.entries.iter().map(|entry| {
        let (conditions, name) = (&entry.conditions, &entry.ident);
        quote! {
            #(#conditions)*
            if value == Self::#name as #int {
                return ::core::option::Option::Some(Self::#name);
            }
        }
    });
    quote! {
        #(#attrs)*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(#repr)]
        #[allow(dead_code)]
        #vis enum #ident { #(#variants),* }

        #[allow(dead_code)]
        impl #ident {
            /// The variant with this value, if there is one.
            #vis const fn from_raw(value: #int) -> ::core::option::Option<Self> {
                #(#tests)*
                ::core::option::Option::None
            }

            /// The value that is recorded.
            #[inline]
            #vis const fn to_raw(self) -> #int {
                self as #int
            }
        }
    }
}

fn flags(table: &Table) -> TokenStream {
    let Item { attrs, vis, ident } = &table.item;
    let int = primitive(table.int);
    let constants = table.entries.iter().map(|entry| {
        let (attrs, name, value) = (attributes(entry), &entry.ident, &entry.value);
        quote!(#attrs #vis const #name: Self = Self(#value);)
    });
    quote! {
        #(#attrs)*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[allow(dead_code)]
        #vis struct #ident(#int);

        #[allow(dead_code)]
        impl #ident {
            #(#constants)*

            /// The set with no flag in it.
            #[inline]
            #vis const fn empty() -> Self {
                Self(0)
            }

            /// The set with these bits. Those without a name are kept, and print in hexadecimal.
            #[inline]
            #vis const fn from_bits(bits: #int) -> Self {
                Self(bits)
            }

            /// The value that is recorded.
            #[inline]
            #vis const fn bits(self) -> #int {
                self.0
            }

            /// Whether all of `other` is set.
            #[inline]
            #vis const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl ::core::ops::BitOr for #ident {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl ::core::ops::BitOrAssign for #ident {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    }
}

/// What the C is written from, here and in any block that uses the table.
fn description(table: &Table) -> TokenStream {
    let (ident, int) = (&table.item.ident, primitive(table.int));
    let bits = table.separator.as_ref().map(|_| quote!(.bits()));
    let rows = table.entries.iter().map(|entry| {
        let (conditions, name, text) = (&entry.conditions, &entry.ident, &entry.text);
        quote!(#(#conditions)* (Self::#name #bits as #int as ::core::primitive::i128, #text))
    });
    let [separator, fallback] = [&table.separator, &table.fallback].map(|text| match text {
        Some(text) => quote!(::core::option::Option::Some(#text)),
        None => quote!(::core::option::Option::None),
    });
    // SAFETY (of the generated code): `names::label` or `names::snake_case` made each text.
    quote! {
        #[allow(clippy::cast_lossless, clippy::undocumented_unsafe_blocks)]
        unsafe impl ::trace_events::raw::Named for #ident {
            const TABLE: ::trace_events::raw::Table = ::trace_events::raw::Table {
                rows: &[#(#rows),*],
                bits: #int::BITS as ::core::primitive::usize,
                separator: #separator,
                fallback: #fallback,
            };
        }
    }
}

/// Defines the constant by which formats refer to the table.
pub(super) fn describe(table: &Table) -> TokenStream {
    let (name, ty) = (table.description(), &table.item.ident);
    quote!(const #name: ::trace_events::raw::Table = <#ty as ::trace_events::raw::Named>::TABLE;)
}

pub(super) fn declare(table: &Table) -> TokenStream {
    let ty = match (&table.path, &table.separator) {
        (Some(path), _) => {
            let Item { attrs, vis, .. } = &table.item;
            // A lone name is in scope already.
            let import = quote!(#(#attrs)* #vis use #path;);
            return path.get_ident().map_or(import, |_| TokenStream::new());
        }
        (None, Some(_)) => flags(table),
        (None, None) => enumeration(table),
    };
    let description = description(table);
    quote!(#ty #description)
}
