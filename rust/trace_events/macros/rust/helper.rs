// SPDX-License-Identifier: GPL-2.0

//! The function behind a `text!` in a format, which the kernel calls as it prints a record.
//!
//! A record is only bytes, and need not be aligned. So each field becomes a type that is valid
//! whatever those bytes are.

use super::types::{local, primitive, tokens};
use crate::model::{Block, Field, Helper, Kind};
use proc_macro2::TokenStream;
use quote::quote;

/// Returns the parameters that carry `field`, and the expression that makes its value from them.
fn parameter(block: &Block, field: &Field) -> (TokenStream, TokenStream) {
    let (value, size) = (
        local(&format!("value_{}", field.name)),
        local(&format!("size_{}", field.name)),
    );
    let raw = quote!(::trace_events::raw);
    // SAFETY (of the generated code): `format::value` passes the address and the size of the field
    // in the record, which the kernel keeps unchanged while it prints.
    let bytes = quote!(unsafe { ::core::slice::from_raw_parts(#value, #size) });
    // SAFETY (of the generated code): `ty` holds only integers, and is the field's type in C too.
    let copy = |ty| quote!(unsafe { #value.cast::<#ty>().read_unaligned() });
    let made = match &field.kind {
        Kind::Bool => quote!(#value != 0),
        Kind::Pointer => quote!(#value as ::core::primitive::usize as *const ::core::ffi::c_void),
        &Kind::Named { int, table } => {
            let (table, int) = (&block.tables[table], primitive(int));
            let ty = &table.item.ident;
            match table.separator {
                Some(_) => quote!(#ty::from_bits(#value as #int)),
                None => quote!(#ty::from_raw(#value as #int)),
            }
        }
        Kind::Array { int, len } => {
            let (int, len) = (primitive(*int), tokens(&len.rust()));
            copy(quote!([#int; #len]))
        }
        Kind::Struct(inner) => {
            let ty = &inner.item.ident;
            copy(quote!(#ty))
        }
        Kind::Text { .. } | Kind::FixedText { .. } => quote!(#raw::until_nul(#bytes)),
        Kind::SockAddr => quote!(::trace_events::Address::new(#bytes)),
        Kind::Slice { int, .. } if int.rust != "u8" => {
            let int = primitive(*int);
            quote!(::trace_events::Elements::new(#bytes, #int::from_ne_bytes))
        }
        kind => match kind.int().map(primitive) {
            Some(int) => quote!(#value as #int),
            None => bytes,
        },
    };
    let parameters = match field.kind.is_scalar() {
        true => quote!(#value: ::core::primitive::u64),
        false => quote!(#value: *const ::core::primitive::u8, #size: ::core::primitive::usize),
    };
    (parameters, made)
}

pub(super) fn define(block: &Block, helper: &Helper) -> TokenStream {
    let Helper {
        symbol,
        size,
        fields,
        text,
    } = helper;
    let (parameters, values): (Vec<_>, Vec<_>) =
        fields.iter().map(|field| parameter(block, field)).unzip();
    let names = fields.iter().map(|field| &field.ident);
    let (buffer, shown, size) = (local("buffer"), local("shown"), tokens(&size.rust()));
    // SAFETY (of the generated code): the format passes `__get_buf(size)`, which is that many bytes
    // of the reader's scratch space, reserved for this call.
    quote! {
        const _: () = {
            #[cfg_attr(CONFIG_TRACEPOINTS, export_name = #symbol)]
            extern "C" fn __text(
                #buffer: *mut ::core::primitive::u8,
                #(#parameters),*
            ) -> *const ::core::primitive::u8 {
                #(let #names = #values;)*
                let #shown = #text;
                unsafe { ::trace_events::raw::print(#buffer, #size, &#shown) };
                #buffer
            }
        };
    }
}
