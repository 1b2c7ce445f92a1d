// SPDX-License-Identifier: GPL-2.0

//! The grammar of a declaration.

use crate::{
    field, format, limits,
    model::{Block, Class, Entry, Event, Field, Item, Kind, Print, Table},
    names,
};
use syn::{
    braced,
    ext::IdentExt,
    parse::{Parse, ParseStream},
    token, Attribute, Error, Expr, Ident, LitStr, Meta, Path, Result, Token, Type,
};

/// The attributes of an item. Ours are taken out one by one, and documentation and lint levels are
/// passed on.
pub(crate) struct Options(Vec<Attribute>);

impl Options {
    pub(crate) fn parse(input: ParseStream<'_>) -> Result<Self> {
        input.call(Attribute::parse_outer).map(Self)
    }

    fn take(&mut self, name: &str) -> Option<Meta> {
        let index = self.0.iter().position(|attr| attr.path().is_ident(name))?;
        Some(self.0.remove(index).meta)
    }

    /// `#[name]`
    pub(crate) fn flag(&mut self, name: &str) -> Result<bool> {
        self.take(name)
            .map_or(Ok(false), |meta| meta.require_path_only().map(|_| true))
    }

    /// `#[name = value]`
    pub(crate) fn value(&mut self, name: &str) -> Result<Option<Expr>> {
        self.take(name)
            .map(|meta| Ok(meta.require_name_value()?.value.clone()))
            .transpose()
    }

    /// `#[name(argument)]`
    fn argument<T: Parse>(&mut self, name: &str) -> Result<Option<T>> {
        self.take(name)
            .map(|meta| meta.require_list()?.parse_args())
            .transpose()
    }

    pub(crate) fn finish(self, place: &str) -> Result<Vec<Attribute>> {
        for attr in &self.0 {
            let is = |name: &str| attr.path().is_ident(name);
            let problem = if is("cfg") || is("cfg_attr") {
                "put `#[cfg]` on a whole `trace_events!` block, and move this item to it".into()
            } else if is("doc") || is("allow") {
                continue;
            } else {
                format!("this attribute does not apply to {place}")
            };
            return Err(Error::new_spanned(attr, problem));
        }
        Ok(self.0)
    }
}

/// Parses `{ item, item }`, giving `item` those before it.
fn list<T>(
    input: ParseStream<'_>,
    mut item: impl FnMut(ParseStream<'_>, &[T]) -> Result<T>,
) -> Result<Vec<T>> {
    let content;
    braced!(content in input);
    let mut items = Vec::new();
    while !content.is_empty() {
        items.push(item(&content, &items)?);
        if !content.is_empty() {
            content.parse::<Token![,]>()?;
        }
    }
    Ok(items)
}

fn fail<T>(ident: &Ident, problem: impl std::fmt::Display) -> Result<T> {
    Err(Error::new(ident.span(), problem))
}

fn entry(input: ParseStream<'_>, is_flag: bool) -> Result<Entry> {
    let attrs = Options::parse(input)?.finish("a named value")?;
    let ident: Ident = input.parse()?;
    let value = if input.peek(Token![=]) && !input.peek(Token![=>]) {
        input.parse::<Token![=]>()?;
        Some(input.parse()?)
    } else if is_flag {
        return fail(
            &ident,
            format!("a flag needs its bits: write `{ident} = 1 << N`"),
        );
    } else {
        None
    };
    let text = match input.parse::<Option<Token![=>]>>()? {
        Some(_) => names::label(&input.parse()?)?,
        None => names::snake_case(&ident),
    };
    Ok(Entry {
        attrs,
        ident,
        value,
        text,
    })
}

impl Block {
    fn header(input: ParseStream<'_>) -> Result<Self> {
        let mut options = Options::parse(input)?;
        let imported = input.parse::<Option<Token![extern]>>()?.is_some();
        let watcher: Option<Path> = if imported {
            None
        } else {
            options.argument("watcher")?
        };
        options.finish("this `system`: one that is not `extern` takes `#[watcher(Type)]`")?;

        let span = input.span();
        if !input.parse::<Ident>().is_ok_and(|word| word == "system") {
            return Err(Error::new(
                span,
                "start with the events' directory: write `system NAME;`",
            ));
        }
        let name = match input.parse::<Option<LitStr>>()? {
            Some(name) => name,
            None => {
                let name = Ident::parse_any(input)?;
                LitStr::new(&name.unraw().to_string(), name.span())
            }
        };
        input.parse::<Token![;]>()?;
        let system = names::system(&name)?;
        Ok(Block {
            system,
            imported,
            watcher,
            tables: vec![],
            classes: vec![],
            events: vec![],
        })
    }

    /// `enum Name: u8 { .. }` or `flags Name: u8 { .. }`
    fn table(
        &mut self,
        input: ParseStream<'_>,
        item: Item,
        separator: Option<String>,
    ) -> Result<()> {
        let Ok(int) = input
            .parse::<Token![:]>()
            .and_then(|_| input.parse::<Type>())
        else {
            return fail(
                &item.ident,
                format!("say how it is stored: write `{}: u32`", item.ident),
            );
        };
        let Some(int) = field::int(&int) else {
            return Err(Error::new_spanned(
                int,
                "write an integer type here, such as `u32`",
            ));
        };
        let entries = list(input, |input, _| entry(input, separator.is_some()))?;
        if entries.is_empty() {
            return fail(&item.ident, "this names no value: add one");
        }
        self.tables.push(Table {
            item,
            int,
            separator,
            entries,
        });
        Ok(())
    }

    fn fields(&self, input: ParseStream<'_>, class: &Ident) -> Result<Vec<Field>> {
        let fields = list(input, |input, earlier: &[Field]| {
            let field = field::parse(input, &self.tables)?;
            let is_task = |field: &Field| matches!(field.kind, Kind::Task);
            for other in earlier {
                if other.name == field.name {
                    return fail(
                        &field.ident,
                        format!("`{}` is a field already: rename one", other.name),
                    );
                }
                if other.perf && field.perf && is_task(other) == is_task(&field) {
                    return fail(
                        &field.ident,
                        format!("perf uses `{}` already: mark only one", other.name),
                    );
                }
            }
            Ok(field)
        })?;
        limits::check_record(class, &fields)?;
        Ok(fields)
    }

    /// `=> "format", name = expression`
    fn print(&self, input: ParseStream<'_>, fields: &[Field]) -> Result<Option<Print>> {
        if input.parse::<Option<Token![=>]>>()?.is_none() {
            return Ok(None);
        }
        let text: LitStr = input.parse()?;
        let mut computed = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.peek(Token![;]) {
            let Ok(name) = input
                .parse::<Ident>()
                .and_then(|name| input.parse::<Token![=]>().map(|_| name))
            else {
                return Err(Error::new(
                    text.span(),
                    "write fields inside the braces, as `{len}`, or name a value: `kib = len / 1024`",
                ));
            };
            computed.push((name, input.parse()?));
        }
        format::translate(&text, &computed, fields, &self.tables).map(Some)
    }

    /// Adds a class, whose fields have been read, and returns its index.
    fn class(
        &mut self,
        input: ParseStream<'_>,
        item: Item,
        c_name: String,
        fields: Vec<Field>,
    ) -> Result<usize> {
        let print = match self.print(input, &fields)? {
            Some(print) => print,
            None => format::pairs(item.ident.span(), &fields, &self.tables)?,
        };
        if self
            .classes
            .iter()
            .any(|class| class.item.ident == item.ident)
        {
            return fail(
                &item.ident,
                format!("the class `{}` is declared twice: rename one", item.ident),
            );
        }
        self.classes.push(Class {
            item,
            c_name,
            fields,
            print,
        });
        Ok(self.classes.len() - 1)
    }

    /// `event name: Class { fields } if condition => "format"`, with its keyword read.
    fn event(&mut self, input: ParseStream<'_>, mut event: Event) -> Result<()> {
        let ident = event.item.ident.clone();
        if self.events.iter().any(|other| other.name == event.name) {
            return fail(
                &ident,
                format!("the event `{ident}` is declared twice: rename one"),
            );
        }
        let named: Option<Ident> = match input.parse::<Option<Token![:]>>()? {
            Some(_) => Some(input.parse()?),
            None => None,
        };
        let fields = input
            .peek(token::Brace)
            .then(|| self.fields(input, &ident))
            .transpose()?;
        if input.parse::<Option<Token![if]>>()?.is_some() {
            event.condition = Some(input.parse()?);
        }
        if event.bare && input.peek(Token![=>]) {
            return Err(
                input.error("a bare tracepoint prints nothing: write `event`, or drop the format")
            );
        }

        match (named, fields) {
            (named, Some(fields)) => {
                let own = || Ident::new(&names::camel_case(&event.name), ident.span());
                let doc = format!(" The fields of [`{ident}()`].");
                let item = Item {
                    attrs: vec![syn::parse_quote!(#[doc = #doc])],
                    vis: event.item.vis.clone(),
                    ident: named.unwrap_or_else(own),
                };
                event.class = self.class(input, item, event.tracepoint(), fields)?;
            }
            (Some(named), None) => {
                let Some(class) = self
                    .classes
                    .iter()
                    .position(|class| class.item.ident == named)
                else {
                    return fail(&named, format!("no class `{named}`: write `class {named} {{ .. }}` above, in this block"));
                };
                event.class = class;
                event.print = self.print(input, &self.classes[class].fields)?;
            }
            (None, None) => {
                return fail(
                    &ident,
                    format!("give it fields: write `{ident} {{ name: u32 }}` or `{ident}: Class`"),
                );
            }
        }
        self.events.push(event);
        input.parse::<Token![;]>().map(drop)
    }

    fn item(&mut self, input: ParseStream<'_>) -> Result<()> {
        const EXPECTED: &str = "write `event`, `class`, `enum`, `flags` or `tracepoint` here";

        let mut options = Options::parse(input)?;
        let vis = input.parse()?;
        let keyword =
            Ident::parse_any(input).map_err(|error| Error::new(error.span(), EXPECTED))?;
        let word = keyword.to_string();
        if !["event", "class", "enum", "flags", "tracepoint"].contains(&word.as_str()) {
            return fail(&keyword, EXPECTED);
        }
        let ident: Ident = input.parse()?;
        let item = |options: Options, place: &str| {
            Ok::<_, Error>(Item {
                attrs: options.finish(place)?,
                vis,
                ident: ident.clone(),
            })
        };

        match word.as_str() {
            "enum" => self.table(input, item(options, "an `enum`")?, None)?,
            "flags" => {
                let separator = match options.value("separator")? {
                    Some(text) => names::label(&syn::parse2(quote::quote!(#text))?)?,
                    None => "|".into(),
                };
                let item = item(options, "`flags`, which take `#[separator = \",\"]`")?;
                self.table(input, item, Some(separator))?;
            }
            "class" => {
                let c_name = format!(
                    "{}_{}_class",
                    names::c_system(&self.system),
                    names::snake_case(&ident)
                );
                let fields = self.fields(input, &ident)?;
                self.class(input, item(options, "a `class`")?, c_name, fields)?;
            }
            _ => {
                let bare = word == "tracepoint";
                let mut callback = |name| {
                    if bare || self.imported {
                        Ok(None)
                    } else {
                        options.argument(name)
                    }
                };
                let (on_enable, on_disable) = (callback("on_enable")?, callback("on_disable")?);
                let event = Event {
                    name: names::event(&ident, &self.system)?,
                    class: 0,
                    bare,
                    exported: options.flag("export")?,
                    condition: None,
                    print: None,
                    on_enable,
                    on_disable,
                    item: item(
                        options,
                        "this item: an `event` or `tracepoint` takes `#[export]`, and an `event` \
                         of your own `#[on_enable(function)]` and `#[on_disable(function)]`",
                    )?,
                };
                self.event(input, event)?;
            }
        }
        input.parse::<Option<Token![;]>>().map(drop)
    }
}

impl Parse for Block {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut block = Block::header(input)?;
        while !input.is_empty() {
            block.item(input)?;
        }
        Ok(block)
    }
}
