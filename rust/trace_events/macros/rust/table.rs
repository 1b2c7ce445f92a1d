// SPDX-License-Identifier: GPL-2.0

//! The types that `enum` and `flags` declare.

use super::primitive;
use crate::model::{Entry, Item, Table};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

fn enumeration(table: &Table) -> TokenStream {
    let Item { attrs, vis, ident } = &table.item;
    let (repr, int) = (format_ident!("{}", table.int.rust), primitive(table.int));
    let variants = table.entries.iter().map(
        |Entry {
             attrs,
             ident,
             value,
             ..
         }| {
            let value = value.iter();
            quote!(#(#attrs)* #ident #(= #value)*)
        },
    );
    let names = table.entries.iter().map(|entry| &entry.ident);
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
                #(if value == Self::#names as #int {
                    return ::core::option::Option::Some(Self::#names);
                })*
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
    let constants = table.entries.iter().map(
        |Entry {
             attrs,
             ident,
             value,
             ..
         }| { quote!(#(#attrs)* #vis const #ident: Self = Self(#value);) },
    );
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

pub(super) fn declare(table: &Table) -> TokenStream {
    match table.separator {
        Some(_) => flags(table),
        None => enumeration(table),
    }
}
