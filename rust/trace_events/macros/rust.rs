// SPDX-License-Identifier: GPL-2.0

//! The Rust side of a declaration.

mod class;
mod event;
mod table;

use crate::{
    c,
    model::{Block, Class, Int},
};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;

/// The `#[repr(C)]` structure that carries a class's fields to C.
pub(crate) fn raw_type(class: &Class) -> Ident {
    format_ident!("__Raw{}", class.item.ident)
}

/// The primitive type, whatever the names in scope mean.
fn primitive(int: Int) -> TokenStream {
    let name = format_ident!("{}", int.rust);
    quote!(::core::primitive::#name)
}

/// Puts the C side in the object file, where Kbuild finds it.
fn embed(code: &str) -> TokenStream {
    let (mut text, mut constants) = (String::new(), Vec::new());
    for (index, piece) in code.split(c::CONSTANT_MARK).enumerate() {
        if index % 2 == 0 {
            text += piece;
        } else {
            let (at, expr) = (
                text.len(),
                piece
                    .parse::<TokenStream>()
                    .expect("built from identifiers"),
            );
            constants.push(quote!((#at, (#expr) as u64)));
            // Room for `0x` and sixteen digits.
            text += &" ".repeat(18);
        }
    }
    let (len, text) = (text.len(), Literal::byte_string(text.as_bytes()));
    quote! {
        #[cfg(CONFIG_TRACEPOINTS)]
        #[used]
        #[link_section = ".discard.trace_events"]
        static __SHIM: [::core::primitive::u8; #len] =
            ::trace_events::raw::splice(*#text, &[#(#constants),*]);
    }
}

/// All blocks of a crate share one C file. Exported macros share the crate's root, so defining one
/// for each C name has `rustc` report a clash, at the declaration.
fn claim_names(block: &Block) -> TokenStream {
    let mut names = Vec::new();
    for event in block.events.iter().filter(|_| !block.imported) {
        let (name, span) = (event.tracepoint(), event.item.ident.span());
        names.push((format!("{name}_enabled"), span));
        names.push((name, span));
    }
    for (index, class) in block.classes.iter().enumerate().filter(|_| !block.imported) {
        if !block
            .events
            .iter()
            .any(|event| event.class == index && event.tracepoint() == class.c_name)
        {
            names.push((class.c_name.clone(), class.item.ident.span()));
        }
    }
    let claims = names.into_iter().map(|(name, span)| {
        let name = Ident::new(
            &format!("{name}__is_a_trace_name_used_twice__rename_one"),
            span,
        );
        quote::quote_spanned! {span=>
            #[doc(hidden)]
            #[allow(non_local_definitions)]
            #[macro_export]
            macro_rules! #name { () => {} }
        }
    });
    claims.collect()
}

pub(crate) fn expand(block: &Block) -> TokenStream {
    let tables = block.tables.iter().map(table::declare);
    let classes = block.classes.iter().map(class::declare);
    let events = block
        .events
        .iter()
        .map(|event| event::declare(block, event));
    let raw_types = block.classes.iter().map(class::declare_raw);
    let methods = block
        .events
        .iter()
        .map(|event| event::implement(block, event));
    let watcher = event::watcher(block);
    let shim = c::generate(block).as_deref().map(embed);
    let claims = claim_names(block);
    quote! {
        #(#tables)*
        #(#classes)*
        #(#events)*
        #claims

        #[allow(dead_code, unused_variables, improper_ctypes, clippy::all, clippy::cast_lossless)]
        const _: () = {
            #(#raw_types)*
            #(#methods)*
            #watcher
            #shim
        };
    }
}
