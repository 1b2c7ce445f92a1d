// SPDX-License-Identifier: GPL-2.0

//! The expressions that a format can compute as it is printed.

use super::{
    arithmetic::{Number, Origin},
    printers::{self, Text},
};
use crate::{
    constant::{self, Size},
    field,
    model::{Block, Field, Helper, Int, Kind},
    names,
};
use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::{
    ext::IdentExt, spanned::Spanned, BinOp, Error, Expr, ExprBinary, ExprIf, ExprIndex, Lit, Macro,
    Member, Path, Result, Stmt, UnOp,
};

/// Signed operations repeat their operands, so nesting them multiplies the length of the C.
const MAX_EXPRESSION_BYTES: usize = 1 << 16;

const UNSUPPORTED: &str = "user space must compute this too: write arithmetic on fields and \
                           constants, an `if`, or `text!(..)` to print it in the kernel alone";

const PART_OF_DEVICE: &str = "a `dev_t` has a style for this: write `{dev:major}` or `{dev:minor}`";

pub(super) enum Value {
    Number(Number),
    Text(Text),
}

/// What the expressions of one format can name.
pub(super) struct Scope<'a> {
    pub(super) block: &'a Block,
    /// The C name of the class or event that has the format.
    pub(super) owner: &'a str,
    pub(super) fields: &'a [Field],
    pub(super) helpers: Vec<Helper>,
}

fn invalid<T>(at: impl ToTokens, problem: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(at, problem))
}

/// Whether `name` is among `tokens`, or in a placeholder of one of their strings.
fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => ident.unraw() == name,
        TokenTree::Literal(text) => [
            format!("{{{name}}}"),
            format!("{{{name}:"),
            format!("{name}$"),
        ]
        .iter()
        .any(|placeholder| text.to_string().contains(placeholder)),
        TokenTree::Punct(_) => false,
    })
}

/// Returns `a` or `a.b` for an expression that is written so.
fn place_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Group(inner) => place_name(&inner.expr),
        Expr::Path(path) => Some(path.path.get_ident()?.unraw().to_string()),
        Expr::Field(access) => match &access.member {
            Member::Named(member) => {
                Some(format!("{}.{}", place_name(&access.base)?, member.unraw()))
            }
            Member::Unnamed(_) => None,
        },
        _ => None,
    }
}

impl Scope<'_> {
    /// Returns the field `name`, or for `field.member` that member as if it were a field.
    pub(super) fn field(&self, name: &str) -> Option<Field> {
        let find = |fields: &[Field], name| fields.iter().find(|field| field.name == name).cloned();
        let Some((outer, member)) = name.split_once('.') else {
            return find(self.fields, name);
        };
        let Kind::Struct(inner) = find(self.fields, outer)?.kind else {
            return None;
        };
        Some(Field {
            name: name.into(),
            ..find(&inner.members, member)?
        })
    }

    /// Translates the value of a `name = value`. A `text!` may print `max` bytes.
    pub(super) fn argument(&mut self, expr: &Expr, max: &Size) -> Result<Value> {
        if let Expr::Macro(call) = expr {
            return self.helper(&call.mac, max).map(Value::Text);
        }
        Ok(match self.value(expr)? {
            Value::Number(number) if number.origin == Origin::Condition => {
                Value::Text(Text::of_bool(number.c()))
            }
            Value::Number(number) => {
                self.require_unsigned(expr, &number);
                Value::Number(number)
            }
            text => text,
        })
    }

    /// Returns a call of the Rust that `text` is, with the fields that it names.
    fn helper(&mut self, text: &Macro, max: &Size) -> Result<Text> {
        if text
            .path
            .segments
            .last()
            .is_none_or(|last| last.ident != "text")
        {
            return invalid(&text.path, UNSUPPORTED);
        }
        let named = |field: &&Field| mentions(text.tokens.clone(), &field.name);
        let helper = Helper {
            symbol: format!("rust_trace__{}__text{}", self.owner, self.helpers.len()),
            size: max + 1,
            fields: self.fields.iter().filter(named).cloned().collect(),
            text: text.clone(),
        };
        let mut args = vec![format!("__get_buf({})", helper.size)];
        args.extend(helper.fields.iter().map(|field| {
            let place = format!("__entry->{}", field.name);
            match &field.kind {
                kind if kind.int().is_some() => place,
                Kind::Pointer => format!("(unsigned long){place}"),
                kind if kind.is_dynamic() => {
                    format!("{}, {}", field.getter("dynamic_array"), field.size())
                }
                _ => format!("&{place}, sizeof({place})"),
            }
        }));
        let c = format!("{}({})", helper.symbol, args.join(", "));
        self.helpers.push(helper);
        Ok(Text::new(c, max))
    }

    /// Refuses a negative constant where it would be taken as unsigned.
    fn require_unsigned(&self, at: &Expr, number: &Number) {
        if let Origin::Constant(name) = &number.origin {
            let problem = "this constant is negative among unsigned values: add `as i64`";
            let constants = &self.block.constants;
            constants.require(at.span(), format!("{name} >= 0"), problem);
        }
    }

    fn number(&self, expr: &Expr) -> Result<Number> {
        match self.value(expr)? {
            Value::Number(number) if number.c().len() > MAX_EXPRESSION_BYTES => invalid(
                expr,
                "this is too long for the `format` file: record part of it as a field",
            ),
            Value::Number(number) => Ok(number),
            Value::Text(_) => invalid(expr, "this is text: write a number here"),
        }
    }

    fn condition(&self, expr: &Expr) -> Result<Number> {
        match self.number(expr)? {
            number if number.is_bool() => Ok(number),
            _ => invalid(expr, "this is no condition: compare it, as in `x != 0`"),
        }
    }

    fn place(&self, expr: &Expr, field: &Field) -> Result<Value> {
        let place = format!("__entry->{}", field.name);
        if let Some(text) = Text::of_field(field) {
            return Ok(Value::Text(text));
        }
        Ok(Value::Number(match (&field.kind, field.kind.int()) {
            (Kind::Bool, _) => Number::load(&place, Int::U8).with_origin(Origin::Bool),
            (Kind::Pointer, _) => Number::load(&format!("(unsigned long){place}"), Int::WORD),
            (_, Some(int)) => Number::load(&place, int),
            _ => return invalid(expr, "write an integer or a string field here"),
        }))
    }

    fn constant(&self, path: &Path) -> Result<Number> {
        let is_variable = |name: String| !name.contains(char::is_uppercase);
        if let Some(name) = path
            .get_ident()
            .filter(|name| is_variable(name.to_string()))
        {
            return invalid(path, format!("there is no field `{name}`: add it"));
        }
        let owner = path.segments.iter().nth_back(1);
        let table = owner.and_then(|owner| self.block.table(&owner.ident.to_string()));
        let bits = table.and_then(|table| table.separator.as_ref());
        let bits = bits.map(|_| quote!(.bits()));
        Ok(Number::constant(
            self.block.constants.define(quote!(#path #bits)),
        ))
    }

    /// `array[index]`
    fn element(&self, expr: &ExprIndex) -> Result<Number> {
        let array = place_name(&expr.expr).and_then(|name| self.field(&name));
        let Some(Field {
            name,
            kind: Kind::Array { int, len },
            ..
        }) = array
        else {
            return invalid(
                &expr.expr,
                "write a field that is an array of fixed length here",
            );
        };
        let index = match self.number(&expr.index)?.origin {
            Origin::Literal(index) => Size::Known(index.try_into().unwrap_or(usize::MAX)),
            Origin::Constant(name) => {
                Size::Deferred(format!("({name} as ::core::primitive::usize)"))
            }
            _ => return invalid(&expr.index, "write a number or a constant here"),
        };
        let problem = |_: &str| format!("this is past the end of `{name}`: write a lower index");
        let constants = &self.block.constants;
        constants.limit(expr.index.span(), &(&index + 1), len, problem)?;
        Ok(Number::load(&format!("(__entry->{name}[{index}])"), int))
    }

    /// Requires `holds` of a literal, and `condition` of a constant, which `#` stands for.
    fn require(
        &self,
        at: &Expr,
        number: &Number,
        holds: fn(u64) -> bool,
        condition: &str,
        problem: &str,
    ) -> Result<()> {
        match &number.origin {
            Origin::Literal(value) if !holds(*value) => return invalid(at, problem),
            Origin::Constant(name) => {
                let constants = &self.block.constants;
                constants.require(at.span(), condition.replace('#', name), problem);
            }
            _ => {}
        }
        Ok(())
    }

    fn binary(&self, expr: &ExprBinary) -> Result<Number> {
        let op = expr.op.to_token_stream().to_string();
        if matches!(expr.op, BinOp::And(_) | BinOp::Or(_)) {
            let right = self.condition(&expr.right)?;
            return Ok(self.condition(&expr.left)?.compare(&op, &right));
        }
        let (left, right) = (self.number(&expr.left)?, self.number(&expr.right)?);
        let is_shift = matches!(expr.op, BinOp::Shl(_) | BinOp::Shr(_));
        if is_shift || !left.signed_with(&right) {
            self.require_unsigned(&expr.left, &left);
        }
        if !is_shift && !left.signed_with(&right) {
            self.require_unsigned(&expr.right, &right);
        }
        Ok(match op.as_str() {
            "+" | "-" | "*" | "&" | "|" | "^" => left.wrapping(&op, &right),
            "==" | "!=" | "<" | "<=" | ">" | ">=" => left.compare(&op, &right),
            "/" | "%" => {
                let problem = "divide by a number above 0";
                self.require(&expr.right, &right, |by| by != 0, "# != 0", problem)?;
                left.divide(&op, &right)
            }
            "<<" | ">>" => {
                let problem = "shift by a number below 64";
                self.require(
                    &expr.right,
                    &right,
                    |by| by < 64,
                    "# >= 0 && # < 64",
                    problem,
                )?;
                left.shift(&op, &right)
            }
            _ => return invalid(expr, UNSUPPORTED),
        })
    }

    fn branch(&self, block: &syn::Block) -> Result<Value> {
        match &block.stmts[..] {
            [Stmt::Expr(expr, None)] => self.value(expr),
            _ => invalid(block, "write one value between these braces, with no `;`"),
        }
    }

    /// An `if`. Text needs no `else`, and is empty without one.
    fn choice(&self, expr: &ExprIf) -> Result<Value> {
        let condition = self.condition(&expr.cond)?;
        let otherwise = match &expr.else_branch {
            Some((_, otherwise)) => self.value(otherwise)?,
            None => Value::Text(Text::of_label("")),
        };
        match (self.branch(&expr.then_branch)?, otherwise) {
            (Value::Number(then), Value::Number(otherwise)) => {
                if !then.signed_with(&otherwise) {
                    self.require_unsigned(&expr.cond, &then);
                    self.require_unsigned(&expr.cond, &otherwise);
                }
                Ok(Value::Number(condition.choose(&then, &otherwise)))
            }
            (Value::Text(then), Value::Text(otherwise)) => Ok(Value::Text(Text::new(
                format!("({} ? ({}) : ({}))", condition.c(), then.c, otherwise.c),
                then.longest.max(otherwise.longest),
            ))),
            _ => invalid(expr, "write a number in both branches, or text in both"),
        }
    }

    fn value(&self, expr: &Expr) -> Result<Value> {
        if let Some(field) = place_name(expr).and_then(|name| self.field(&name)) {
            return self.place(expr, &field);
        }
        if let Some(number) = constant::literal(expr) {
            return Ok(Value::Number(Number::literal(number)));
        }
        let byte = |byte: u8| Number::literal(byte.into()).cast(Int::U8);
        Ok(Value::Number(match expr {
            Expr::Paren(inner) => return self.value(&inner.expr),
            Expr::Group(inner) => return self.value(&inner.expr),
            Expr::Block(inner) => return self.branch(&inner.block),
            Expr::If(choice) => return self.choice(choice),
            Expr::Lit(literal) => match &literal.lit {
                Lit::Str(label) => return Ok(Value::Text(Text::of_label(&names::label(label)?))),
                Lit::Byte(literal) => byte(literal.value()),
                _ => return invalid(expr, "write an integer, a string or a byte such as `b'R'`"),
            },
            Expr::Path(path) if path.qself.is_none() => self.constant(&path.path)?,
            Expr::Const(inner) => Number::constant(self.block.constants.define(&inner.block)),
            Expr::Index(element) => self.element(element)?,
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Unary(unary) => match unary.op {
                UnOp::Neg(_) => self.number(&unary.expr)?.negate(),
                UnOp::Not(_) => self.number(&unary.expr)?.invert(),
                _ => return invalid(expr, UNSUPPORTED),
            },
            Expr::Cast(cast) => match field::int(&cast.ty) {
                Some(int) => self.number(&cast.expr)?.cast(int),
                None => return invalid(&cast.ty, "write an integer type here, such as `u32`"),
            },
            Expr::Call(call) if call.args.len() == 1 => {
                let Some(table) = place_name(&call.func).and_then(|name| self.block.table(&name))
                else {
                    let problem = match place_name(&call.func).as_deref() {
                        Some("MAJOR" | "MINOR") => PART_OF_DEVICE,
                        _ => UNSUPPORTED,
                    };
                    return invalid(expr, problem);
                };
                let number = self.number(&call.args[0])?;
                return Ok(Value::Text(printers::names(
                    table,
                    &number.typed(),
                    number.int,
                )));
            }
            _ => return invalid(expr, UNSUPPORTED),
        }))
    }
}
