//! The values of numbers and strings.

use super::{Parse, Parser};
use crate::ast::{Expr, ExprKind, Literal, SmolStr};
use crate::token::Kind;
use meguru_base::Diagnostic;

impl Parser<'_> {
    /// `negated` says that a minus sign came before, and is to be applied.
    pub(super) fn literal(&mut self, negated: bool) -> Parse<Literal> {
        let literal = match self.kind(0) {
            Kind::Int => Literal::Int(self.integer(negated)?),
            Kind::Float => {
                let Ok(value) = self.spelling(0).replace('_', "").parse::<f64>() else {
                    return self.expected("a number");
                };
                Literal::Float(if negated { -value } else { value })
            }
            _ if negated => return self.expected("a number"),
            Kind::String => return Ok(Literal::String(self.string())),
            Kind::True => Literal::Bool(true),
            Kind::False => Literal::Bool(false),
            Kind::Null => Literal::Null,
            _ => return self.expected("a literal"),
        };
        self.bump();
        Ok(literal)
    }

    fn integer(&mut self, negated: bool) -> Parse<i64> {
        let spelling = self.spelling(0);
        // Hexadecimal and binary literals spell bits, so they may set the sign bit.
        let (digits, radix, limit) = match spelling.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&spelling[2..], 16, u64::MAX),
            [b'0', b'b' | b'B', ..] => (&spelling[2..], 2, u64::MAX),
            _ => (spelling, 10, i64::MAX as u64 + u64::from(negated)),
        };
        let mut digits = digits.chars().filter_map(|digit| digit.to_digit(radix)).peekable();
        if digits.peek().is_none() {
            return self.expected("a number with digits");
        }
        match digits.try_fold(0u64, |value, digit| value.checked_mul(radix.into())?.checked_add(digit.into())) {
            Some(value) if value <= limit => Ok(if negated { value.wrapping_neg() } else { value } as i64),
            _ => self.reject("this integer does not fit in 64 bits", "add `.0` to make it a float"),
        }
    }

    /// Takes the current token, which is a string.
    pub(super) fn string(&mut self) -> SmolStr {
        let (quote, rest) = self.spelling(0).split_at(1);
        self.take_text(rest.strip_suffix(quote).unwrap_or(rest))
    }

    fn take_text(&mut self, raw: &str) -> SmolStr {
        let span = self.bump();
        if !raw.contains(['\\', '\r']) {
            return raw.into();
        }
        unescape(&raw.replace("\r\n", "\n")).map(SmolStr::from).unwrap_or_else(|| {
            let error = Diagnostic::error(span, "a `\\u` escape in this string is half of a surrogate pair");
            self.report(error.with_help("write both halves, as in `\\uD83D\\uDE00`, or the character itself"));
            SmolStr::default()
        })
    }

    pub(super) fn format_string(&mut self) -> Parse<ExprKind> {
        self.bump();
        let parts = self.format_parts()?;
        self.expect(Kind::FormatEnd, "the end of the string")?;
        Ok(ExprKind::Format(parts))
    }

    fn format_parts(&mut self) -> Parse<Vec<Expr>> {
        let mut parts = Vec::new();
        loop {
            if self.at(Kind::FormatText) {
                let span = self.span();
                let text = self.take_text(&self.spelling(0).replace("{{", "{").replace("}}", "}"));
                parts.push(Expr { kind: ExprKind::Literal(Literal::String(text)), span });
            } else if self.eat(Kind::HoleStart) {
                parts.push(self.hole()?);
            } else {
                return Ok(parts);
            }
        }
    }

    fn hole(&mut self) -> Parse<Expr> {
        let mut value = self.enclosed_expression()?;
        if self.eat(Kind::SpecStart) {
            let spec = self.format_parts()?;
            value = Expr { span: self.since(value.span), kind: ExprKind::Formatted { value: value.into(), spec } };
        }
        self.expect(Kind::HoleEnd, "`}`")?;
        Ok(value)
    }
}

/// Gives `None` for a lone surrogate.
fn unescape(mut rest: &str) -> Option<String> {
    let mut text = String::with_capacity(rest.len());
    while let Some(backslash) = rest.find('\\') {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let (character, length) = match (rest.as_bytes().get(1), code_unit(rest)) {
            (_, Some(unit)) => {
                let units = std::iter::once(unit).chain(code_unit(&rest[6..]));
                let character = char::decode_utf16(units).next()?.ok()?;
                (character, 6 * character.len_utf16())
            }
            (Some(b'n'), _) => ('\n', 2),
            (Some(b't'), _) => ('\t', 2),
            (Some(b'r'), _) => ('\r', 2),
            (Some(b'b'), _) => ('\u{8}', 2),
            (Some(b'f'), _) => ('\u{c}', 2),
            (Some(&byte @ (b'\\' | b'"' | b'\'' | b'/')), _) => (byte.into(), 2),
            _ => ('\\', 1),
        };
        text.push(character);
        rest = &rest[length..];
    }
    Some(text + rest)
}

/// The value of a leading `\uXXXX`.
fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4)?;
    digits.chars().try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)? as u16))
}
