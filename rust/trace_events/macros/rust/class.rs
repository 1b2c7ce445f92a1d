// SPDX-License-Identifier: GPL-2.0

//! A class's two structures, the caller's and C's, and the way from each to the other.
//!
//! A field's kind was read from how its type is spelled, and a name can mean anything. So every
//! conversion goes through a function or a type named by its full path, which `rustc` checks.

use super::{primitive, raw_type};
use crate::{
    field,
    model::{Block, Class, Field, Item, Kind, Text},
    names,
};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Ident, Lifetime, Type};

fn is_formatted(field: &Field) -> bool {
    field.kind.formatted_max().is_some()
}

fn is_borrowed(field: &Field) -> bool {
    matches!(field::unwrap(&field.ty), Type::Reference(_))
}

fn type_parameter(field: &Field) -> Ident {
    format_ident!("{}Text", names::camel_case(&field.name))
}

impl Class {
    fn lifetime(&self) -> Option<Lifetime> {
        self.fields
            .iter()
            .any(is_borrowed)
            .then(|| Lifetime::new("'a", Span::call_site()))
    }

    pub(super) fn has_formatted(&self) -> bool {
        self.fields.iter().any(is_formatted)
    }

    /// `<'a, NameText: Display>`
    pub(super) fn generics(&self) -> TokenStream {
        let lifetime = self.lifetime().into_iter();
        let types = self
            .fields
            .iter()
            .filter_map(|field| match field::unwrap(&field.ty) {
                Type::ImplTrait(any) => {
                    let (name, bounds) = (type_parameter(field), &any.bounds);
                    Some(quote!(#name: #bounds))
                }
                _ => None,
            });
        quote!(<#(#lifetime,)* #(#types),*>)
    }

    /// `Class<'a, NameText>`
    pub(super) fn caller_type(&self) -> TokenStream {
        let (ident, lifetime) = (&self.item.ident, self.lifetime().into_iter());
        let types = self
            .fields
            .iter()
            .filter(|field| is_formatted(field))
            .map(type_parameter);
        quote!(#ident<#(#lifetime,)* #(#types),*>)
    }

    /// `Class<'_, &BStr>`: a probe is given the text of an `impl Display`.
    pub(super) fn probe_type(&self) -> TokenStream {
        let (ident, lifetime) = (&self.item.ident, self.lifetime().map(|_| quote!('_,)));
        let types = self
            .fields
            .iter()
            .filter(|field| is_formatted(field))
            .map(|_| quote!(&::kernel::str::BStr));
        quote!(#ident<#lifetime #(#types),*>)
    }

    /// Statements that make the fields of `record` local variables, for a condition to use.
    pub(super) fn bind_fields(&self, record: &Ident) -> TokenStream {
        let bind = |field: &Field| {
            let (ident, borrow) = (&field.ident, is_formatted(field).then(|| quote!(&)));
            quote!(let #ident = #borrow #record.#ident;)
        };
        self.fields.iter().map(bind).collect()
    }

    /// Statements that define `raw`, which borrows from `record` and from the buffers defined here.
    pub(super) fn lower(&self, block: &Block, record: &Ident, raw: &Ident) -> TokenStream {
        let mut buffers = TokenStream::new();
        let fields = self.fields.iter().map(|field| {
            let ident = &field.ident;
            let value = quote!(#record.#ident);
            let lowered = match field.kind {
                Kind::Int(_) | Kind::Bool => value,
                Kind::Pointer => quote!(::trace_events::raw::address(#value)),
                Kind::Named { table, .. } if block.tables[table].separator.is_some() => quote!(#value.bits()),
                Kind::Named { .. } => quote!(#value.to_raw()),
                Kind::Array { .. } if is_borrowed(field) => value,
                Kind::Array { .. } => quote!(&#value),
                Kind::Task | Kind::Cpumask => value,
                Kind::Slice { .. } => quote!(::trace_events::raw::Slice::new(#value)),
                Kind::Bitmap { .. } => quote!(::trace_events::raw::Bits::new(#value)),
                Kind::SockAddr => quote!(::trace_events::raw::Addr::new(#value)),
                Kind::Text { text, .. } | Kind::FixedText { text, .. } => match text {
                    Text::CStr => quote!(::trace_events::raw::Slice::from_c_str(#value)),
                    Text::Str => quote!(::trace_events::raw::Slice::from_text(#value)),
                    Text::BStr => quote!(::trace_events::raw::Slice::new(#value)),
                    Text::Display => {
                        // One byte over the limit tells C that the text was cut.
                        let size = field.kind.formatted_max().map(|max| max + 1);
                        let buffer = format_ident!("text_{}", field.name, span = Span::mixed_site());
                        buffers.extend(quote!(let mut #buffer = ::trace_events::raw::Buffer::<#size>::new();));
                        quote!(#buffer.format(&#value))
                    }
                },
            };
            quote!(#ident: #lowered,)
        });
        let (fields, ty): (TokenStream, _) = (fields.collect(), raw_type(self));
        quote!(#buffers let #raw = #ty { #fields __borrow: ::core::marker::PhantomData };)
    }

    /// An expression that makes the caller's structure again from `raw`, or returns.
    pub(super) fn raise(&self, block: &Block, raw: &Ident) -> TokenStream {
        let fields = self.fields.iter().map(|field| {
            let ident = &field.ident;
            let value = quote!(#raw.#ident);
            let raised = match field.kind {
                Kind::Pointer => quote!(#value as _),
                Kind::Named { table, .. } => {
                    let table = &block.tables[table];
                    let ty = &table.item.ident;
                    match table.separator {
                        Some(_) => quote!(#ty::from_bits(#value)),
                        // The module that fired the event may know more variants than this one.
                        None => quote!(match #ty::from_raw(#value) {
                            ::core::option::Option::Some(value) => value,
                            ::core::option::Option::None => return,
                        }),
                    }
                }
                Kind::Array { .. } if !is_borrowed(field) => quote!(*#value),
                Kind::Slice { .. } | Kind::Bitmap { .. } | Kind::SockAddr => quote!(#value.get()),
                Kind::Text { text, .. } | Kind::FixedText { text, .. } => match text {
                    // SAFETY: `lower` made the field from this type.
                    Text::CStr => quote!(unsafe { #value.to_c_str() }),
                    Text::Str => quote!(unsafe { #value.to_text() }),
                    Text::BStr | Text::Display => {
                        quote!(::kernel::str::BStr::from_bytes(#value.get()))
                    }
                },
                _ => value,
            };
            quote!(#ident: #raised)
        });
        let ident = &self.item.ident;
        quote!(#ident { #(#fields),* })
    }
}

pub(super) fn declare(class: &Class) -> TokenStream {
    let Item { attrs, vis, ident } = &class.item;
    let fields = class.fields.iter().map(|field| {
        let ty = match field::unwrap(&field.ty) {
            Type::Reference(reference) => {
                let (lifetime, target) = (class.lifetime(), &reference.elem);
                quote!(&#lifetime #target)
            }
            Type::ImplTrait(_) => {
                let name = type_parameter(field);
                quote!(#name)
            }
            ty => quote!(#ty),
        };
        let Field { attrs, ident, .. } = field;
        quote!(#(#attrs)* #[allow(missing_docs)] #vis #ident: #ty)
    });
    let generics = class.generics();
    quote! {
        #(#attrs)*
        #[derive(Clone, Copy)]
        #[allow(dead_code)]
        #vis struct #ident #generics { #(#fields),* }
    }
}

pub(super) fn declare_raw(class: &Class) -> TokenStream {
    let fields = class.fields.iter().map(|field| {
        let ty = match field.kind {
            Kind::Int(int) | Kind::Named { int, .. } => primitive(int),
            Kind::Bool => quote!(::core::primitive::bool),
            Kind::Pointer => quote!(*const ::core::ffi::c_void),
            Kind::Task => quote!(&'a ::kernel::task::Task),
            Kind::Cpumask => quote!(&'a ::kernel::cpumask::Cpumask),
            Kind::Array { int, len } => {
                let int = primitive(int);
                quote!(&'a [#int; #len])
            }
            Kind::Slice { int, .. } => {
                let int = primitive(int);
                quote!(::trace_events::raw::Slice<'a, #int>)
            }
            Kind::Text { .. } | Kind::FixedText { .. } => {
                quote!(::trace_events::raw::Slice<'a, ::core::primitive::u8>)
            }
            Kind::Bitmap { .. } => quote!(::trace_events::raw::Bits<'a>),
            Kind::SockAddr => quote!(::trace_events::raw::Addr),
        };
        let ident = &field.ident;
        quote!(#ident: #ty,)
    });
    let ty = raw_type(class);
    quote! {
        #[repr(C)]
        struct #ty<'a> { #(#fields)* __borrow: ::core::marker::PhantomData<&'a ()> }
    }
}
